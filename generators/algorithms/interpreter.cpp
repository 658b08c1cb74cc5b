// Runs any formula without a pipeline of its own on a CPU. Its instructions work on registers, each of which holds one
// value for a run of lanes. A run is some hundreds of lanes, so that choosing the operation costs little beside doing
// it, and the registers stay in the nearest cache.
#include "algorithms/algorithms.h"
#include "lowering/lowering.h"

namespace halation::generators {
namespace {

using Slot = Interpreted::Slot;

/// Of a register. An odd number of cache lines keeps the registers out of each other's cache sets.
constexpr int most_run_bytes = 21 * 64;
constexpr int all_registers = Interpreted::registers + Interpreted::constant_registers;

/// What an instruction with this opcode writes.
Expr result_of(const Site& site, int opcode, const Func& registers, const std::function<Expr(Slot)>& slot,
               const Expr& value) {
    const Var &x = site.x, &y = site.y;
    const auto argument = [&](Slot which) {
        return registers(x, unsafe_promise_clamped(slot(which), 0, all_registers - 1), y);
    };
    const auto truth = [&](Slot which) { return !ieee::equal(argument(which), Internal::make_zero(site.type())); };
    if (opcode >= op_count) {
        const OperandFunc& source = site.sources.at((opcode - op_count) / 2);
        const Expr column = ((opcode - op_count) % 2 == 0 ? x : x * slot(Slot::third)) + slot(Slot::first);
        const Expr row = y * slot(Slot::row_step) + slot(Slot::second), sample = source.within(column, row);
        return prefetching(sample, source.within(column + 2 * most_run_bytes / site.type().bytes(), row));
    }
    const auto op = static_cast<Op>(opcode);
    const Expr pixel_lanes = site.integer(std::get<Interpreted>(site.step.kind).pixel_lanes);
    switch (op) {
        case Op::literal:
            return value;
        case Op::x:
            return cast(site.type(), quotient(site, x, pixel_lanes) + site.first_column());
        case Op::channel:
            return cast(site.type(), x - quotient(site, x, pixel_lanes) * pixel_lanes);
        case Op::y:
            return cast(site.type(), y);
        case Op::both:
        case Op::either:
            return cast(site.type(), operation(site, op, truth(Slot::first), truth(Slot::second), {}));
        case Op::select:
            return select(truth(Slot::first), argument(Slot::second), argument(Slot::third));
        default:
            return cast(site.type(), operation(site, op, argument(Slot::first), argument(Slot::second), {}));
    }
}

}  // namespace

/// Its result is a Func of (lane, result, y), and is scheduled here.
StepFuncs define(const Site& site, const Interpreted& step) {
    const Var &x = site.x, &y = site.y;
    const Var index("index"), run("run");
    const Lookup code = site.table(step.code, Int(32));
    std::vector<int> opcodes;
    for (int opcode = 0; opcode < op_count + 2 * std::ssize(site.sources); ++opcode) {
        if (opcode != static_cast<int>(Op::parameter) && opcode != static_cast<int>(Op::read)) {
            opcodes.push_back(opcode);
        }
    }

    Func registers("registers"), results("output");
    registers(x, index, y) = undef(site.type());
    RDom next(0, static_cast<int>(opcodes.size()), 0, site.integer(step.instructions), "next");
    const auto slot = [&](Slot which) {
        return code(next.y * static_cast<int>(Slot::slots) + static_cast<int>(which));
    };
    std::vector<Expr> written, numbers;
    for (const int opcode : opcodes) {
        written.push_back(result_of(site, opcode, registers, slot, site.table(step.values, site.type())(next.y)));
        numbers.emplace_back(opcode);
    }
    // The registers stay from one run to the next, so only the first row has to write the constant ones.
    const Expr is_done = slot(Slot::target) >= Interpreted::registers && y != site.first_row();
    const Expr tried = mux(next.x, numbers);
    next.where(outside_loops(slot(Slot::opcode) == tried));
    next.where(outside_loops(tried != static_cast<int>(Op::literal) || !is_done));
    registers(x, unsafe_promise_clamped(slot(Slot::target), 0, all_registers - 1), y) = mux(next.x, written);
    const Expr source = site.table(step.results, Int(32))(index);
    const Expr result = registers(x, unsafe_promise_clamped(source, 0, all_registers - 1), y + site.first_row());
    results(x, index, y) = prefetching_output(result, false);

    results.output_buffer().dim(0).set_min(0).set_stride(Expr()).dim(1).set_min(0).dim(2).set_min(0);
    registers.bound(index, 0, all_registers).update().unroll(next.x).never_partition_all();
    const int lanes = 4 * site.lanes(site.type());
    const int most_lanes = most_run_bytes / site.type().bytes();
    const Expr run_lanes = max(min(results.output_buffer().dim(0).extent(), most_lanes) / lanes, 1) * lanes;
    results.split(x, run, x, run_lanes, TailStrategy::ShiftInwards).reorder(x, index, run, y).never_partition_all();
    registers.bound_storage(x, most_lanes).hoist_storage_root();
    results.specialize(results.output_buffer().dim(0).stride() == 1).vectorize(x, lanes, TailStrategy::ShiftInwards);
    registers.compute_at(results, run).update().reorder(x, next.x, next.y).vectorize(x, lanes);
    return {results};
}

}  // namespace halation::generators
