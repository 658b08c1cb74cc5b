// Takes Halide's runtime out of a finished kernel: its error messages, its allocator and its OpenCL.
#include "lowering/standalone.h"

#include <map>
#include <span>

#include "lowering/passes.h"
#include "steps/geometry.h"

namespace halation::generators {
namespace {

using Internal::Allocate;
using Internal::AssertStmt;
using Internal::Block;
using Internal::Call;
using Internal::Evaluate;
using Internal::LetStmt;
using Internal::Stmt;
using Internal::Variable;

/// Halide's name for a kernel's first argument.
const char* const context_name = "__user_context";

Stmt nothing() {
    return Evaluate::make(0);
}

/// Of the 64-bit words of a `halation_room`.
enum RoomWord { room_address, room_bytes, room_words = 3 };

Expr word_of_room(int room, RoomWord word) {
    return Internal::Load::make(UInt(64), context_name, room * room_words + word, Buffer<>(), Parameter(),
                                Internal::const_true(), Internal::ModulusRemainder());
}

/// Halide keeps arrays of a constant size on the stack, up to 16 KiB.
bool needs_room(const Allocate& array) {
    const std::int64_t bytes = std::int64_t{array.constant_allocation_size()} * array.type.bytes();
    return !array.extents.empty() && array.memory_type != MemoryType::Register &&
           (bytes == 0 || bytes + array.padding * array.type.bytes() > 16 << 10 ||
            array.memory_type == MemoryType::Heap);
}

/// A length that is not constant may be rounded up to a block of 64 at one place, and not at another. With
/// `for_any_place` there is room for that.
Expr bytes_of(const Allocate& array, bool for_any_place) {
    Expr count = u64(1);
    for (const Expr& extent : array.extents) {
        const Expr length = max(extent, 0);
        count *= u64(for_any_place && !Internal::is_const(extent) ? length + min(length, 64) : length);
    }
    return (count + array.padding) * (array.type.bytes() * array.type.lanes());
}

/// Arrays of one name never live at once, and share a room. Any others have their own, since LLVM is told that they do
/// not overlap.
class MoveIntoRooms final : public Internal::IRMutator {
public:
    std::map<std::string, int> rooms;

private:
    using IRMutator::visit;

    Stmt visit(const AssertStmt* /*assertion*/) override { return nothing(); }
    Stmt visit(const Allocate* array) override {
        const Internal::ScopedBinding known(moved_, array->name, needs_room(*array));
        if (!needs_room(*array)) {
            return IRMutator::visit(array);
        }
        const int room = rooms.try_emplace(array->name, rooms.size()).first->second;
        const Stmt check =
            AssertStmt::make(!array->condition || bytes_of(*array, false) <= word_of_room(room, room_bytes),
                             halide_error_code_out_of_memory);
        return Block::make(check, LetStmt::make(array->name, reinterpret(Handle(), word_of_room(room, room_address)),
                                                mutate(array->body)));
    }
    Stmt visit(const Internal::Free* end) override { return moved_.get(end->name) ? nothing() : end; }

    Internal::Scope<bool> moved_;
};

/// Leaves of a kernel only the loops and the values that its arrays' sizes depend on, and notes the largest of each. It
/// takes both ways at a branch, since another call of the same size may take the other.
class MeasureRooms final : public Internal::IRMutator {
public:
    explicit MeasureRooms(const std::map<std::string, int>& rooms) : rooms_(rooms) {}

private:
    using IRMutator::visit;

    static Stmt joined(const Stmt& first, const Stmt& rest) {
        return Internal::is_no_op(first) ? rest : Internal::is_no_op(rest) ? first : Block::make(first, rest);
    }

    /// A room must serve smaller boxes too, whose even shares may be larger. So a share counts as all that is shared.
    Expr visit(const Internal::Div* share) override {
        const auto follows = [&](std::string_view name) {
            return Internal::expr_uses_var(share->b, std::string(name));
        };
        return follows(made_columns_name) || follows(made_rows_name) ? mutate(share->a) : IRMutator::visit(share);
    }
    Stmt visit(const AssertStmt* /*assertion*/) override { return nothing(); }
    Stmt visit(const Evaluate* /*call*/) override { return nothing(); }
    Stmt visit(const Internal::Store* /*store*/) override { return nothing(); }
    Stmt visit(const Internal::Free* /*end*/) override { return nothing(); }
    Stmt visit(const Internal::Atomic* /*update*/) override { return nothing(); }
    Stmt visit(const Internal::ProducerConsumer* stage) override { return mutate(stage->body); }
    Stmt visit(const Block* block) override { return joined(mutate(block->first), mutate(block->rest)); }
    Stmt visit(const Internal::IfThenElse* branch) override {
        return joined(mutate(branch->then_case), branch->else_case.defined() ? mutate(branch->else_case) : nothing());
    }
    Stmt visit(const Internal::For* loop) override {
        const Stmt body = mutate(loop->body);
        return Internal::stmt_uses_var(body, loop->name) ? with_body(*loop, loop->extent, body) : body;
    }
    Stmt visit(const LetStmt* let) override {
        Stmt body = mutate(let->body);
        if (!Internal::stmt_uses_var(body, let->name)) {
            return body;
        }
        if (reads_memory(let->value)) {
            throw std::logic_error("the size of one of this kernel's arrays depends on memory, through " + let->name);
        }
        return LetStmt::make(let->name, mutate(let->value), body);
    }
    Stmt visit(const Allocate* array) override {
        if (!needs_room(*array)) {
            return mutate(array->body);
        }
        const int room = rooms_.at(array->name);
        return joined(
            Internal::Store::make(context_name, max(word_of_room(room, room_bytes), mutate(bytes_of(*array, true))),
                                  room * room_words + room_bytes, Parameter(), Internal::const_true(),
                                  Internal::ModulusRemainder()),
            mutate(array->body));
    }

    const std::map<std::string, int>& rooms_;
};

/// The driver takes a kernel's buffers back when it has returned, so nothing frees them here.
class CallOwnOpenCl final : public Internal::IRMutator {
public:
    explicit CallOwnOpenCl(std::string prefix) : prefix_(std::move(prefix)) {}

private:
    using IRMutator::visit;

    /// What is left passes on the codes of calls.
    Stmt visit(const AssertStmt* assertion) override {
        return assertion->message.as<Variable>() != nullptr ? assertion : nothing();
    }
    /// Halide would ask its allocator for the 0 bytes that an array of the device has on the host.
    Stmt visit(const Allocate* array) override {
        const Internal::ScopedBinding known(unheld_, array->name, Internal::is_const_zero(array->condition));
        if (!unheld_.get(array->name) && needs_room(*array)) {
            throw std::logic_error("an OpenCL kernel keeps the array " + array->name + " on the host");
        }
        return unheld_.get(array->name) ? LetStmt::make(array->name, Internal::make_zero(Handle()), mutate(array->body))
                                        : IRMutator::visit(array);
    }
    Stmt visit(const Internal::Free* end) override { return unheld_.get(end->name) ? nothing() : end; }
    Expr visit(const Call* call) override {
        const std::map<std::string, std::string> own = {{"halide_opencl_initialize_kernels", "choose_program"},
                                                        {"halide_opencl_run", "launch"},
                                                        {"halide_device_malloc", "provide"},
                                                        {"halide_copy_to_device", "provide"}};
        if (call->is_intrinsic(Call::register_destructor) || call->name == "halide_device_free" ||
            call->name == "halide_opencl_device_interface") {
            return Internal::make_zero(call->type);
        }
        if (!own.contains(call->name)) {
            return IRMutator::visit(call);
        }
        std::vector<Expr> arguments = {Variable::make(Handle(), context_name)};
        for (const Expr& argument :
             std::span(call->args).first(own.at(call->name) == "provide" ? 1 : call->args.size())) {
            arguments.push_back(mutate(argument));
        }
        return Call::make(call->type, prefix_ + own.at(call->name), arguments, Call::Extern);
    }

    std::string prefix_;
    Internal::Scope<bool> unheld_;
};

}  // namespace

StandaloneKernel standalone(const Module& kernel, const std::string& prefix) {
    StandaloneKernel made{Module(kernel.name(), kernel.target())};
    made.module.set_any_strict_float(kernel.any_strict_float());
    std::ranges::for_each(kernel.buffers(), [&](const Buffer<>& table) { made.module.append(table); });
    Internal::LoweredFunc function = kernel.get_function_by_name(kernel.name());
    function.linkage = LinkageType::ExternalPlusArgv;
    if (kernel.target().has_gpu_feature()) {
        function.body = CallOwnOpenCl(prefix).mutate(function.body);
    } else {
        MoveIntoRooms mover;
        const Stmt work = mover.mutate(function.body);
        made.rooms = static_cast<int>(mover.rooms.size());
        function.body = made.rooms == 0 ? work
                                        : Internal::IfThenElse::make(word_of_room(0, room_address) != 0, work,
                                                                     MeasureRooms(mover.rooms).mutate(function.body));
    }
    made.module.append(function);
    return made;
}

}  // namespace halation::generators
