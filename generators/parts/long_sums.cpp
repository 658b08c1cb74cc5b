#include "parts/long_sums.h"

#include "parts/arithmetic.h"

namespace halation::generators {
namespace {

Expr added(const Expr& a, const Expr& b) {
    return a.type().is_float() ? ieee::add(a, b) : a + b;
}

Expr along(const Site& site, const Line& line, const Func& level, const Expr& cell) {
    return level(site.x + cell * line.step_x, site.y + cell * line.step_y);
}

Func first_level(const Site& site, const Line& line, const std::string& name, const Expr& run) {
    return named(site, name,
                 line.fetched_row.defined() ? site.source().prefetching(run, site.y + line.fetched_row) : run);
}

/// Adds `runs` runs of `length` samples, from the sample `first` on.
void add_runs(const Site& site, const Line& line, const Func& sums, const Func& level, const Expr& length,
              const Expr& first, const Expr& runs) {
    const RDom run(0, Internal::simplify(runs), "digit");
    const Expr cell = unsafe_promise_clamped(first + run * length, 0, line.count - length);
    sums(site.x, site.y) = added(sums(site.x, site.y), line.widened(along(site, line, level, cell)));
}

}  // namespace

void LongSums::store_by_rows(const Loops& loops, int block) const {
    for (Func level : levels) {
        level.compute_at(loops.strip).hoist_storage(loops.tile).vectorize(loops.x, block, loops.tail);
    }
    if (Func sum = run; sum.defined()) {
        sum.compute_at(levels.front(), loops.x).vectorize(loops.x).update().vectorize(loops.x).never_partition_all();
    }
}

LongSums in_base_four(const Site& site, const Line& line, int levels) {
    LongSums made;
    std::vector<Func> all = {line.samples};
    for (int level = 0; level < levels; ++level) {
        const auto part = [&](int k) { return along(site, line, all.back(), k << (2 * level)); };
        const Expr four = added(added(part(0), part(1)), added(part(2), part(3)));
        all.push_back(level == 0 ? first_level(site, line, "fours", four) : named(site, "sixteens", four));
        made.levels.push_back(all.back());
    }
    made.sums(site.x, site.y) = cast(line.samples.type(), line.start);
    Expr left = line.count;
    for (int level = levels; level >= 0; --level) {
        const int length = 1 << (2 * level);
        add_runs(site, line, made.sums, all[level], length, line.count - left, left / length);
        left = left % length;
    }
    return made;
}

LongSums in_best_runs(const Site& site, const Line& line) {
    const Var &x = site.x, &y = site.y;
    constexpr int shortest = 3, longest = 8;
    // The loads, and in the last bits the length that takes them.
    Expr least = Int(32).max();
    for (int length = shortest; length <= longest; ++length) {
        const Expr loads = length + line.count / length + line.count % length;
        least = min(least, select(min(line.count, line.longest_run) >= length, 16 * loads + length, Int(32).max()));
    }
    const Expr length = Internal::simplify(clamp(least % 16, shortest, longest));

    LongSums made{.levels = {}, .run = Func("run")};
    const auto sample = [&](const Expr& cell) { return along(site, line, line.samples, cell); };
    const RDom further(shortest, length - shortest, "further");
    made.run(x, y) = added(added(sample(0), sample(1)), sample(2));
    made.run(x, y) = added(made.run(x, y), sample(further));
    const Func& runs = made.levels.emplace_back(first_level(site, line, "runs", made.run(x, y)));
    made.sums(x, y) =
        Internal::is_const_zero(line.start) ? line.widened(runs(x, y)) : runs(x, y) + cast(runs.type(), line.start);
    add_runs(site, line, made.sums, runs, length, length, line.count / length - 1);
    add_runs(site, line, made.sums, line.samples, 1, line.count - line.count % length, line.count % length);
    return made;
}

}  // namespace halation::generators
