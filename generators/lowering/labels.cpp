// Makes a kernel's source say what it is: its name, and how the host works out its numbered arguments.
#include <sstream>

#include "core/words.h"
#include "lowering/passes.h"

namespace halation::generators {
namespace {

using Internal::For;
using Internal::Stmt;

/// Halide calls a value that it has moved to the host "t" and a number.
bool is_numbered(const std::string& name) {
    return name.size() > 1 && name[0] == 't' && is_digit(name[1]) &&
           (name.find('.') == std::string::npos || name.ends_with(".s"));
}

/// The numbers of work-groups are not a kernel's arguments.
Stmt within_blocks(const Stmt& body) {
    const auto* loop = body.as<For>();
    return loop != nullptr && loop->for_type == Internal::ForType::GPUBlock ? within_blocks(loop->body) : body;
}

class LabelKernels final : public Internal::IRMutator {
public:
    LabelKernels(std::string output, std::string filter) : output_(std::move(output)), filter_(std::move(filter)) {}

private:
    using IRMutator::visit;

    Stmt visit(const Internal::LetStmt* let) override {
        if (!is_numbered(let->name)) {
            return IRMutator::visit(let);
        }
        formulas_[let->name] = Internal::substitute(formulas_, let->value);
        return IRMutator::visit(let);
    }

    /// A kernel has the name of its outermost loop.
    Stmt visit(const For* loop) override {
        if (!Internal::is_gpu(loop->for_type)) {
            return IRMutator::visit(loop);
        }
        const std::string func = loop->name.substr(0, loop->name.find('.'));
        const std::string name =
            func == output_ ? filter_ + loop->name.substr(func.size()) : filter_ + "_" + loop->name;
        Stmt body = Internal::substitute(loop->name, Internal::Variable::make(Int(32), name), loop->body);
        for (const auto& [argument, formula] : formulas_) {
            if (Internal::stmt_uses_var(within_blocks(body), argument)) {
                body = with_formula(body, argument, formula);
            }
        }
        return For::make(name, loop->min, loop->extent, loop->for_type, loop->partition_policy, loop->device_api, body);
    }

    static Stmt with_formula(const Stmt& body, const std::string& argument, const Expr& formula) {
        // Such as `border == 4`, which costs a kernel no more than to test a flag.
        const auto is_plain = [](const auto* test) {
            return test != nullptr && test->a.template as<Internal::Variable>() != nullptr &&
                   Internal::is_const(test->b);
        };
        if (is_plain(formula.as<Internal::EQ>()) || is_plain(formula.as<Internal::NE>())) {
            return Internal::substitute(argument, formula, body);
        }
        std::ostringstream text;
        text << argument << " = " << Internal::common_subexpression_elimination(formula);
        return Internal::Block::make(Internal::Evaluate::make(mark(Marker::comment, Int(32), {text.str()})), body);
    }

    std::string output_, filter_;
    /// In terms of the pipeline's own arguments.
    std::map<std::string, Expr> formulas_;
};

}  // namespace

Stmt with_labels(const Stmt& kernel, const std::string& output, const std::string& filter) {
    return LabelKernels(output, filter).mutate(kernel);
}

void write_labels(std::string& text) {
    const std::string call = name_of(Marker::comment) + "(\"";
    for (std::size_t at = 0; (at = text.find(call, at)) != std::string::npos;) {
        const std::size_t first = at + call.size();
        const std::string comment = text.substr(first, text.rfind('"', text.find('\n', first)) - first);
        at = erase_marker(text, at);
        text.insert(at, " // " + comment + "\n");
    }
    // Halide gives every kernel local memory, and calls it this where there is no use for any.
    text = halation::replaced(text, ",\n __local int16* __shared)", ")");
}

}  // namespace halation::generators
