#include "replay/comparing.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace halation::replay {
namespace {

template <typename Sample>
Difference compared_as(std::string_view one, std::string_view other) {
    Difference found{"", one.size() / sizeof(Sample)};
    if (one == other) {
        return found;
    }
    for (std::size_t at = 0; at < found.samples; ++at) {
        Sample a{}, b{};
        std::memcpy(&a, &one[at * sizeof a], sizeof a);
        std::memcpy(&b, &other[at * sizeof b], sizeof b);
        if (a != b && !(std::isnan(a) && std::isnan(b))) {
            // A long double holds every 64-bit integer.
            const auto distance =
                static_cast<double>(std::abs(static_cast<long double>(a) - static_cast<long double>(b)));
            found.largest = std::max(found.largest, std::isnan(distance) ? HUGE_VAL : distance);
            ++found.differing;
        }
    }
    return found;
}

/// Halation's own runtime labels a transfer, as in "640x480, 3 channels of u8".
std::string type_in_label(const std::string& label) {
    static const std::map<std::string, std::string> types = {{"u8", "uchar"},  {"u16", "ushort"}, {"i16", "short"},
                                                             {"i32", "int"},   {"u32", "uint"},   {"f32", "float"},
                                                             {"f64", "double"}};
    const auto type = types.find(label.substr(label.rfind(' ') + 1));
    return type != types.end() ? type->second : "";
}

/// Follows the types of the buffers: each has that of the pointer through which a kernel could last write it.
class BufferTypes {
public:
    explicit BufferTypes(const dump::Recording& run)
        : run_(run), types_(run.buffer_bytes.size()), wholes_(types_.size()) {}

    /// Returns the buffers that it may write.
    std::vector<std::size_t> note(const trace::Action& action) {
        std::vector<std::size_t> written;
        if (const auto* made = std::get_if<trace::Allocation>(&action)) {
            wholes_[made->buffer] = made->parent != 0 ? made->parent - 1 : made->buffer;
        } else if (const auto* copy = std::get_if<trace::Copy>(&action); copy != nullptr && !of(copy->from).empty()) {
            set(copy->to, of(copy->from));
        } else if (const auto* launch = std::get_if<trace::Launch>(&action)) {
            const std::vector<dump::ShownArgument> shown = shown_arguments(run_, *launch);
            for (std::size_t index = 0; index < shown.size(); ++index) {
                const trace::Argument& argument = launch->arguments[index];
                if (argument.kind == trace::Argument::Kind::buffer && !shown[index].is_const) {
                    const std::string& type = shown[index].type;
                    set(argument.number, type.substr(0, type.find_last_not_of("0123456789*") + 1));
                    written.push_back(argument.number);
                }
            }
        }
        return written;
    }

    [[nodiscard]] std::string of(std::size_t buffer) const {
        return types_[types_[buffer].empty() ? wholes_[buffer] : buffer];
    }

private:
    void set(std::size_t buffer, const std::string& type) {
        std::string& whole = types_[wholes_[buffer]];
        whole = whole.empty() || whole == type ? type : "several";
        types_[buffer] = type;
    }

    const dump::Recording& run_;
    std::vector<std::string> types_;
    /// For a sub-buffer its parent, and for any other itself.
    std::vector<std::size_t> wholes_;
};

}  // namespace

Difference difference_between(std::string_view one, std::string_view other, const std::string& type) {
    static const std::map<std::string, std::pair<decltype(&compared_as<int>), std::size_t>> types = {
        {"char", {compared_as<std::int8_t>, 1}},   {"uchar", {compared_as<std::uint8_t>, 1}},
        {"short", {compared_as<std::int16_t>, 2}}, {"ushort", {compared_as<std::uint16_t>, 2}},
        {"int", {compared_as<std::int32_t>, 4}},   {"uint", {compared_as<std::uint32_t>, 4}},
        {"long", {compared_as<std::int64_t>, 8}},  {"ulong", {compared_as<std::uint64_t>, 8}},
        {"float", {compared_as<float>, 4}},        {"double", {compared_as<double>, 8}}};
    const auto known = types.find(type);
    if (known == types.end() || one.size() % known->second.second != 0) {
        return compared_as<std::uint8_t>(one, other);
    }
    Difference found = known->second.first(one, other);
    found.type = type;
    return found;
}

Comparison compare(const StoredRun& stored, Player& original, Player* edited) {
    const dump::Recording& run = stored.run;
    Comparison comparison;
    BufferTypes types(run);
    std::string_view data = stored.data;
    for (std::size_t event = 0; event < run.events.size(); ++event) {
        const trace::Action& action = run.events[event].action;
        const std::string before = original.play(event), after = edited != nullptr ? edited->play(event) : "";
        const std::vector<std::size_t> written = types.note(action);
        const auto differs = [&](std::size_t buffer) {
            return difference_between(original.contents_of(buffer), edited->contents_of(buffer), types.of(buffer))
                       .differing != 0;
        };
        // Until a buffer differs, a program that was not edited has the same inputs, and so the same results.
        if (const auto* launch = std::get_if<trace::Launch>(&action);
            launch != nullptr && edited != nullptr && !comparison.first_differing_launch &&
            stored.edits.contains(run.builds[launch->program].program) && std::ranges::any_of(written, differs)) {
            comparison.first_differing_launch = event;
        }
        const auto* transfer = std::get_if<trace::Transfer>(&action);
        if (transfer != nullptr && !transfer->to_device) {
            const std::string labelled = type_in_label(transfer->what),
                              type = labelled.empty() ? types.of(transfer->buffer) : labelled;
            const Difference from_recorded = difference_between(data.substr(0, before.size()), before, type);
            comparison.downloads.push_back(edited != nullptr ? difference_between(before, after, type) : from_recorded);
            comparison.unrepeated_samples += edited != nullptr ? from_recorded.differing : 0;
        }
        data.remove_prefix(transfer != nullptr ? transfer->region.bytes() : 0);
    }
    original.finish();
    if (edited != nullptr) {
        edited->finish();
    }
    return comparison;
}

}  // namespace halation::replay
