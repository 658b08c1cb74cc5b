// Lets the values of one size share memory, where the driver never holds them at once.
#include "compile/storage.h"

#include <limits>
#include <map>
#include <numeric>
#include <span>
#include <utility>

namespace halation::compile {
namespace {

/// Some blocks like those of `value`, from one call or pass to another.
struct Need {
    int value = 0;
    int first = 0, last = 0;
    int blocks = 1;
};

/// The needs are in the order of their starts. One without blocks gets no rack.
Storage in_racks(const CallTable& table, const std::vector<Need>& needs) {
    Storage storage;
    // By what its blocks hold, each rack with the end of its last use.
    std::multimap<std::array<int, 3>, std::pair<int, int>> racks;
    for (const Need& need : needs) {
        const halation_value& value = table.table().values[need.value];
        const std::array kind = {table.size_rules()[need.value], value.channels * value.sample_bytes, need.blocks};
        const auto [begin, end] = racks.equal_range(kind);
        auto rack = std::find_if(begin, end, [&](const auto& each) { return each.second.second < need.first; });
        if (rack == end && need.blocks > 0) {
            rack = racks.emplace(kind, std::pair(storage.blocks.size(), 0));
            storage.blocks.push_back(need.blocks);
        }
        if (need.blocks > 0) {
            rack->second.second = need.last;
        }
        storage.racks.push_back(need.blocks > 0 ? rack->second.first : -1);
    }
    return storage;
}

/// A value that outlives its strip needs a second block whenever its rows move to a buffer of another shape.
Storage for_tiles(const CallTable& table, const halation_pass& pass) {
    const std::span calls(pass.calls, pass.call_count);
    std::vector<Need> needs;
    for (const int call : calls.first(calls.size() - 1)) {
        const int value = table.table().calls[call].value, place = static_cast<int>(needs.size());
        const auto last = std::ranges::find(calls, table.table().values[value].last_call);
        const bool stays = table.table().values[value].rolls != 0 || last == calls.end();
        needs.push_back(stays ? Need{value, 0, std::numeric_limits<int>::max(), 2}
                              : Need{value, place, static_cast<int>(last - calls.begin())});
    }
    return in_racks(table, needs);
}

/// The ends of a loop's turn hand their blocks to its starts, and hysteresis takes that of its operand. Such values are
/// one group, whose need stands with the first of them.
Storage for_kept(const CallTable& table) {
    const halation_table& own = table.table();
    const std::span outputs(own.outputs, own.output_count);
    std::vector<Need> needs;
    std::map<int, int> pass_of;
    std::vector<int> groups(own.pass_count);
    std::iota(groups.begin(), groups.end(), 0);
    const auto join = [&](int one, int other) {
        const auto [first, second] = std::minmax({groups[pass_of.at(one)], groups[pass_of.at(other)]});
        std::ranges::replace(groups, second, first);
    };
    for (const halation_pass& pass : std::span(own.passes, own.pass_count)) {
        const int index = static_cast<int>(needs.size()), last_call = pass.calls[pass.call_count - 1];
        const halation_kernel_call& call = own.calls[last_call];
        const bool takes_block = table.plan()[call.value].has_kernel() && std::ranges::count(outputs, call.value) == 0;
        needs.push_back({call.value, index, std::max(index, own.values[call.value].last_pass), takes_block ? 1 : 0});
        pass_of[call.value] = index;
        for (int each = 0; call.turns != 0 && each < call.operand_count / 2; ++each) {
            join(call.operands[each].value, call.operands[call.operand_count / 2 + each].value);
        }
        if (table.plan()[call.value].is<Hysteresis>()) {
            join(call.operands[0].value, call.value);
        }
    }
    std::vector<Need> joined = needs;
    for (int pass = 0; pass < own.pass_count; ++pass) {
        if (Need& first = joined[groups[pass]]; groups[pass] != pass) {
            first.last = std::max(first.last, needs[pass].last);
            first.blocks += std::exchange(joined[pass].blocks, 0);
        }
    }
    Storage storage = in_racks(table, joined);
    for (int pass = 0; pass < own.pass_count; ++pass) {
        storage.racks[pass] = storage.racks[groups[pass]];
    }
    return storage;
}

}  // namespace

std::vector<Storage> storage_for(const CallTable& table) {
    std::vector<Storage> all;
    for (const halation_pass& pass : std::span(table.table().passes, table.table().pass_count)) {
        all.push_back(for_tiles(table, pass));
    }
    all.push_back(for_kept(table));
    return all;
}

}  // namespace halation::compile
