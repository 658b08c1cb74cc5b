#include "lowering/lowering.h"

#include <algorithm>
#include <span>

#include "lowering/passes.h"

namespace halation::generators {
namespace {

using Internal::Call;
using Internal::For;
using Internal::Stmt;

class ReplaceMarker final : public Internal::IRMutator {
public:
    ReplaceMarker(Marker marker, Replacement replacement)
        : name_(name_of(marker)), replacement_(std::move(replacement)) {}

private:
    using IRMutator::visit;

    Expr visit(const Call* call) override {
        const Expr mutated = IRMutator::visit(call);
        return call->name == name_ ? replacement_(*mutated.as<Call>()) : mutated;
    }

    std::string name_;
    Replacement replacement_;
};

Expr as_select(const Call& call) {
    return Internal::Select::make(call.args[0], call.args[1], call.args[2]);
}

class Finish final : public Internal::IRMutator {
public:
    Finish(const Target& target, Func output, std::string filter)
        : target_(target), output_(std::move(output)), filter_(std::move(filter)) {}

    using IRMutator::mutate;

    Stmt mutate(const Stmt& pipeline) override {
        Stmt finished = replaced(without_kernel_assertions(pipeline), Marker::as_case, only_argument);
        if (target_.has_gpu_feature()) {
            finished = for_opencl(with_unswitched_loops(with_mended_words(with_last_groups_first(finished))));
            finished = replaced(finished, Marker::as_one_argument, only_argument);
            finished = with_labels(without_kernel_assertions(finished), output_.name(), filter_);
        } else {
            finished = with_wide_indices(with_unswitched_loops(finished), target_.bits);
            finished = with_wide_indices(with_branches_on_vectors(with_joined_stores(finished)), target_.bits);
            finished = with_vector_instructions(with_prefetches(finished, output_), target_);
            finished = with_aligned_frame(with_gathers(finished));
        }
        return replaced(replaced(finished, Marker::opaque_select, as_select), Marker::contracted,
                        [](const Call& call) { return call.args[0] * call.args[1] + call.args[2]; });
    }

private:
    Target target_;
    Func output_;
    std::string filter_;
};

}  // namespace

std::string name_of(Marker marker) {
    return "halation_marker_" + std::to_string(static_cast<int>(marker));
}

Expr mark(Marker marker, Type type, const std::vector<Expr>& arguments) {
    return Call::make(type, name_of(marker), arguments, marker >= Marker::unroll ? Call::Extern : Call::PureExtern);
}

Stmt replaced(const Stmt& statement, Marker marker, const Replacement& replacement) {
    return ReplaceMarker(marker, replacement).mutate(statement);
}

Expr only_argument(const Call& call) {
    return call.args.front();
}

Stmt with_body(const For& loop, const Expr& extent, const Stmt& body) {
    return For::make(loop.name, loop.min, extent, loop.for_type, loop.partition_policy, loop.device_api, body);
}

Stmt with_pragma(Marker pragma, const Stmt& body) {
    return Internal::Block::make(Internal::Evaluate::make(mark(pragma, Int(32), {})), body);
}

bool indexes(const Stmt& body, const std::string& variable, const Internal::Scope<>& arrays) {
    class Search final : public Internal::IRVisitor {
    public:
        explicit Search(const Internal::Scope<>& arrays) : arrays_(arrays) {}

        Internal::Scope<> varying;
        bool is_found = false;

    private:
        using IRVisitor::visit;

        void note(const std::string& name, const Expr& value) {
            if (Internal::expr_uses_vars(value, varying)) {
                varying.push(name);
            }
        }
        void look_at(const std::string& array, const Expr& index) {
            is_found = is_found || (arrays_.contains(array) && Internal::expr_uses_vars(index, varying));
        }
        void visit(const Internal::Let* let) override {
            note(let->name, let->value);
            IRVisitor::visit(let);
        }
        void visit(const Internal::LetStmt* let) override {
            note(let->name, let->value);
            IRVisitor::visit(let);
        }
        void visit(const Internal::Load* load) override {
            look_at(load->name, load->index);
            IRVisitor::visit(load);
        }
        void visit(const Internal::Store* store) override {
            look_at(store->name, store->index);
            IRVisitor::visit(store);
        }

        const Internal::Scope<>& arrays_;
    } search(arrays);
    search.varying.push(variable);
    body.accept(&search);
    return search.is_found;
}

bool reads_memory(const Internal::IRHandle& code) {
    class Search final : public Internal::IRGraphVisitor {
    public:
        bool has_load = false;

    private:
        using IRGraphVisitor::visit;
        void visit(const Internal::Load* /*load*/) override { has_load = true; }
    } search;
    code.accept(&search);
    return search.has_load;
}

Expr usually_in_loop(const Expr& condition) {
    return mark(Marker::usually_in_loop, Bool(), {condition});
}

Expr in_all_lanes(const Expr& condition) {
    return mark(Marker::in_all_lanes, Bool(), {condition});
}

Expr outside_loops(const Expr& condition) {
    return mark(Marker::outside_loops, Bool(), {condition});
}

Expr same_in_block(const Expr& condition) {
    return mark(Marker::same_in_block, Bool(), {condition});
}

Expr as_case(const Expr& condition) {
    const Expr simplified = Internal::simplify(condition);
    return Internal::is_const(simplified) ? simplified : mark(Marker::as_case, Bool(), {condition});
}

Expr as_one_argument(const Expr& sum) {
    return mark(Marker::as_one_argument, sum.type(), {sum});
}

Expr opaque_select(const Expr& condition, const Expr& if_true, const Expr& if_false) {
    return mark(Marker::opaque_select, if_true.type(), {condition, if_true, if_false});
}

Expr contracted(const Expr& a, const Expr& b, const Expr& sum) {
    return mark(Marker::contracted, sum.type(), {a, b, sum});
}

Expr dot_of_pairs(const Expr& a, const Expr& b) {
    return mark(Marker::dot_of_pairs, Int(a.type().bits()), {a, b});
}

Expr dot_of_quads(const Expr& sum, const Expr& first, const Expr& second) {
    return mark(Marker::dot_of_quads, Int(32), {sum, first, second});
}

Expr by_form_of_loop(const Expr& condition, const Expr& usual, const Expr& otherwise) {
    return mark(Marker::by_form_of_loop, usual.type(), {condition, usual, otherwise});
}

Expr word_from(const Expr& first_byte) {
    return mark(Marker::word_from, UInt(32), {first_byte});
}

Expr byte_of_word(const Expr& x, const Expr& y) {
    return mark(Marker::byte_of_word, Int(32), {x, y});
}

Expr row_of_word(const Expr& y) {
    return mark(Marker::row_of_word, Int(32), {y});
}

Expr mended_word(const MendedWord& word) {
    return mark(Marker::mended, UInt(32), {word.first_byte, word.byte, word.row, word.is_held, word.is_needed});
}

Expr saturated_byte(const Expr& number) {
    return Call::make(UInt(8), "convert_uchar_sat", {number}, Call::PureExtern);
}

Expr packed_bytes(const std::vector<Expr>& numbers) {
    return mark(Marker::packed_bytes, UInt(32), numbers);
}

Expr packed_run(const Expr& first, const Expr& last) {
    return mark(Marker::packed_run, UInt(64), {first, last});
}

Expr stand_in(const Expr& at, const Expr& size, const Expr& channels, const Expr& border) {
    return mark(Marker::stand_in, Int(32), {at, size, channels, border});
}

Expr exact_quotient(const Expr& dividend, const Expr& divisor) {
    return mark(Marker::exact_quotient, Float(32), {dividend, divisor});
}

Expr exact_root(const Expr& square) {
    return mark(Marker::exact_root, Float(32), {square});
}

Expr word_at(const Expr& first_byte, const Expr& word) {
    return mark(Marker::word_at, UInt(32), {first_byte, word});
}

Expr word_of(const std::array<Expr, 4>& bytes) {
    return mark(Marker::word_of, UInt(32), {bytes.begin(), bytes.end()});
}

Expr pair_of(const Expr& first, const Expr& second, int bits) {
    return mark(Marker::pair_of, UInt(bits), {first, second});
}

Expr saturated_bytes(const std::array<Expr, 4>& numbers) {
    return mark(Marker::saturated_bytes, UInt(32), {numbers.begin(), numbers.end()});
}

Expr unpacked_halves(const Expr& a, const Expr& b, int half) {
    return mark(Marker::unpacked_halves, UInt(32), {a, b, half});
}

Expr unpacked(const Expr& first, const Expr& second) {
    return mark(Marker::unpacked, UInt(2 * second.type().bits()), {first, second});
}

Expr in_order(const Expr& value, int word_bytes) {
    return mark(Marker::in_order, value.type(), {value, word_bytes});
}

Expr alpha_of(const Expr& sample) {
    return mark(Marker::alpha_of, sample.type(), {sample});
}

Expr with_alpha(const Expr& colour, const Expr& alpha) {
    return mark(Marker::with_alpha, colour.type(), {colour, alpha});
}

Expr prefetching(const Expr& value, const Expr& sample) {
    return mark(Marker::prefetching, value.type(), {value, sample});
}

Expr prefetching_output(const Expr& value, bool is_along_row) {
    constexpr int bytes_ahead = 768;
    return prefetching(value, is_along_row ? bytes_ahead : 0);
}

Expr prefetching_output(const Expr& value, const Expr& row, const Expr& byte) {
    return mark(Marker::prefetching, value.type(), {value, 0, row, byte});
}

Expr fetching_output(const Expr& value, const Expr& x, const Expr& y) {
    return mark(Marker::fetching_output, value.type(), {value, x, y});
}

Module lowered(const Func& output, const std::vector<Argument>& arguments, const std::string& name,
               const Target& target, const std::string& filter) {
    Halide::Pipeline pipeline(output);
    pipeline.add_custom_lowering_pass(new Finish(target, output, filter));
    Module module = pipeline.compile_to_module(arguments, name, target);
    if (Buffer<> source = module.get_device_code_buffer(); source.defined()) {
        // The text cannot grow, since its size is part of the pipeline's code.
        const std::span room(static_cast<char*>(source.get()->data()), source.size_in_bytes());
        std::string text(room.begin(), std::ranges::find(room, '\0'));
        write_pragmas(text);
        write_labels(text);
        define_functions(text);
        if (text.size() >= room.size()) {
            throw std::logic_error("the patched OpenCL source is longer than the one that Halide wrote");
        }
        std::ranges::fill(room, '\0');
        std::ranges::copy(text, room.begin());
    }
    return module;
}

}  // namespace halation::generators
