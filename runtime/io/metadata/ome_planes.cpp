// OME lists the planes of each image by z, channel and time, and says for each in which file it lies and in which
// directory of that file's chain. Readers follow those names, and would show unfiltered planes in a result. So the
// description is cut down to the planes of its own file, which need no name. A file of a set may also hold only the
// name of a companion that has the description.
#include <algorithm>
#include <array>
#include <numeric>
#include <set>

#include "core/words.h"
#include "io/bytes.h"
#include "io/files.h"
#include "io/metadata/microscopes.h"
#include "io/metadata/ome_elements.h"
#include "io/metadata/xml.h"

namespace halation::io {
namespace {

bool has_utf8_sequences(std::string_view text) {
    int awaited = 0;
    for (const unsigned char byte : text) {
        if ((awaited > 0) != (byte >= 0x80 && byte < 0xC0)) {
            return false;
        }
        awaited = awaited > 0 ? awaited - 1 : byte >= 0xF0 ? 3 : byte >= 0xE0 ? 2 : byte >= 0xC0 ? 1 : 0;
    }
    return awaited == 0;
}

/// Some programs write Latin-1, whatever they declare. The result is UTF-8, and says so.
std::string ome_in_utf8(std::string_view description) {
    std::string text = has_utf8_sequences(description) ? std::string(description) : utf8_of_latin1(description);
    if (const std::size_t end = text.find("?>"); text.starts_with("<?xml ") && text.find("encoding") < end) {
        text.replace(0, end, R"(<?xml version="1.0" encoding="UTF-8")");
    }
    return text;
}

/// A companion is XML, or another TIFF of the set. It is looked for only in the file's own folder.
std::string companion_description(const std::filesystem::path& file, const std::filesystem::path& name) {
    const std::filesystem::path path = file.parent_path() / name.filename();
    if (std::error_code ignored; file.empty() || !std::filesystem::is_regular_file(path, ignored)) {
        return "";
    }
    const InputFile companion(path);
    const TagReader tags(companion);
    constexpr std::size_t longest = 1 << 28;
    return tags.first() != 0 ? tags.read(tags.first()).value_or(Directory{}).text(TIFFTAG_IMAGEDESCRIPTION)
                             : companion.peek(0, longest);
}

std::string file_name_in(pugi::xml_node reference) {
    const std::string path = reference.attribute("FileName").value();
    return path.substr(path.find_last_of("/\\") + 1);
}

/// Returns a test of whether a `TiffData` element lies in the file with this UUID, or else with this name.
auto own_file_test(const Xml& document, const std::string& id, const std::string& name, bool is_companion) {
    std::set<std::string> ids, names;
    for (const pugi::xml_node& reference : document.elements("UUID")) {
        ids.emplace(trimmed(reference.text().get()));
        names.insert(file_name_in(reference));
    }
    const bool knows_id = !id.empty() && ids.contains(id);
    // A description that knows one file speaks of the one that holds it, which may have been renamed.
    const bool is_only_file = !is_companion && ids.size() <= 1 && names.size() <= 1 && !knows_id &&
                              document.where("local-name()='TiffData' and not(*)").empty();
    // Some programs give all files of a set one UUID.
    const bool goes_by_name = !knows_id || (ids.size() < names.size() && names.contains(name));
    return [=](pugi::xml_node data) {
        const pugi::xml_node reference = ome::child(data, "UUID");
        if (reference.empty()) {
            return !is_companion;
        }
        return is_only_file || (goes_by_name ? file_name_in(reference) == name : trimmed(reference.text().get()) == id);
    };
}

constexpr std::string_view plane_axes = "ZCT";

struct OmePlane {
    std::array<int, 3> position;  ///< Along `plane_axes`.
    int page;
};

int samples_of_planes(pugi::xml_node pixels) {
    return std::max(1, ome::child(pixels, "Channel").attribute("SamplesPerPixel").as_int());
}

/// Adds the planes of one `TiffData` that are pages, and returns how many directories it has looked at.
std::size_t list_planes(pugi::xml_node data, std::span<const int> page_of_directory, std::vector<OmePlane>& planes) {
    const pugi::xml_node pixels = data.parent();
    const std::string_view order = slice(pixels.attribute("DimensionOrder").as_string("XYZCT"), 2, 3);
    std::array<int, 3> position{}, sizes{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        position.at(axis) = data.attribute(fmt::format("First{}", plane_axes[axis]).c_str()).as_int();
        sizes.at(axis) = std::max(1, pixels.attribute(fmt::format("Size{}", plane_axes[axis]).c_str()).as_int() /
                                         (plane_axes[axis] == 'C' ? samples_of_planes(pixels) : 1));
    }
    const std::size_t first = data.attribute("IFD").as_uint();
    const std::size_t count =
        data.attribute("PlaneCount")
            .as_uint(data.attribute("NumPlanes").as_uint(data.attribute("IFD").empty() ? page_of_directory.size() : 1));
    std::size_t done = 0;
    for (bool has_next = true; has_next && done < count && first + done < page_of_directory.size(); ++done) {
        if (const int page = page_of_directory[first + done]; page >= 0) {
            planes.push_back({position, page});
        }
        // The position counts up like a number whose lowest digit is the first axis of the order.
        has_next = std::ranges::any_of(order, [&](char letter) {
            const std::size_t axis = std::min<std::size_t>(plane_axes.find(letter), 2);
            position.at(axis) = position.at(axis) < sizes.at(axis) - 1 ? position.at(axis) + 1 : 0;
            return position.at(axis) != 0;
        });
    }
    return done;
}

/// Shrinks one axis of an image to the positions that its planes have, and numbers these from 0.
void shrink_axis(pugi::xml_node pixels, std::size_t axis, std::vector<OmePlane>& planes) {
    const char letter = plane_axes[axis];
    std::map<int, int> renumbered;
    for (const OmePlane& plane : planes) {
        renumbered[plane.position.at(axis)] = 0;
    }
    int count = 0;
    for (auto& [old, number] : renumbered) {
        number = count++;
    }
    for (OmePlane& plane : planes) {
        plane.position.at(axis) = renumbered[plane.position.at(axis)];
    }
    const std::string position_name = fmt::format("The{}", letter);
    for (const pugi::xml_node& plane : ome::children(pixels, "Plane")) {
        const auto found = renumbered.find(plane.attribute(position_name.c_str()).as_int());
        found == renumbered.end() ? void(pixels.remove_child(plane)) : ome::set(plane, position_name, found->second);
    }
    ome::set(pixels, fmt::format("Size{}", letter),
             std::int64_t{count} * (letter == 'C' ? samples_of_planes(pixels) : 1));
    if (letter == 'C') {
        int index = 0;
        for (const pugi::xml_node& channel : ome::children(pixels, "Channel")) {
            if (!renumbered.contains(index++)) {
                pixels.remove_child(channel);
            }
        }
    } else if (std::int64_t{renumbered.rbegin()->first} - renumbered.begin()->first >= count) {
        // The planes were not neighbours.
        pixels.remove_attribute(letter == 'Z' ? "PhysicalSizeZ" : "TimeIncrement");
    }
}

void replace_planes(pugi::xml_node pixels, std::vector<OmePlane> planes) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
        shrink_axis(pixels, axis, planes);
    }
    ome::remove_children(pixels, "TiffData");
    const pugi::xml_node next = ome::child(pixels, "Plane");
    for (const OmePlane& plane : planes) {
        const pugi::xml_node data = ome::add_child(pixels, "TiffData", next);
        for (std::size_t axis = 0; axis < 3; ++axis) {
            ome::set(data, fmt::format("First{}", plane_axes[axis]), plane.position.at(axis));
        }
        ome::set(data, "IFD", plane.page);
        ome::set(data, "PlaneCount", 1);
    }
}

/// Returns whether any planes lay in other files.
bool keep_own_planes(Xml& document, const std::function<bool(pugi::xml_node)>& is_own,
                     std::span<const int> page_of_directory) {
    const bool keeps_numbers = std::ranges::count(page_of_directory, -1) == 0;
    // Images do not share their directories many times over, but a damaged description may say so.
    const std::size_t most_looked_at = 4 * page_of_directory.size();
    std::size_t looked_at = 0;
    bool was_in_set = false;
    std::set<std::string> removed;
    for (const pugi::xml_node& pixels : ome::images(document)) {
        const std::vector<pugi::xml_node> parts = ome::children(pixels, "TiffData");
        const bool is_whole = std::ranges::all_of(parts, is_own);
        was_in_set |= !is_whole;
        // A bare `TiffData` stands for all pages, whatever their numbers.
        if (parts.empty() || (is_whole && (keeps_numbers || parts.front().first_attribute().empty()))) {
            continue;
        }
        std::vector<OmePlane> planes;
        for (const pugi::xml_node& data : parts) {
            looked_at += is_own(data) && looked_at < most_looked_at ? list_planes(data, page_of_directory, planes) : 0;
        }
        if (planes.empty()) {
            removed.emplace(pixels.parent().attribute("ID").value());
            pixels.parent().parent().remove_child(pixels.parent());
        } else {
            replace_planes(pixels, std::move(planes));
        }
    }
    for (const pugi::xpath_node& reference : document.where("local-name()='ImageRef' and not(.//*)")) {
        if (removed.contains(reference.node().attribute("ID").value())) {
            reference.parent().remove_child(reference.node());
        }
    }
    return was_in_set;
}

}  // namespace

Volumes ome_volumes(const std::string& description, int pages) {
    const Xml document(description);
    std::vector<int> all(pages);
    std::iota(all.begin(), all.end(), 0);
    Volumes volumes;
    std::set<int> seen;
    for (const pugi::xml_node& pixels : ome::images(document)) {
        std::vector<OmePlane> planes;
        for (const pugi::xml_node& data : ome::children(pixels, "TiffData")) {
            if (std::ssize(planes) <= pages) {
                list_planes(data, all, planes);
            }
        }
        std::ranges::sort(planes, {}, &OmePlane::position);
        std::map<std::pair<int, int>, std::vector<int>> by_time_and_channel;
        for (const auto& [position, page] : planes) {
            by_time_and_channel[{position[2], position[1]}].push_back(page);
            if (!seen.insert(page).second) {
                return {};
            }
        }
        for (auto& [place, volume] : by_time_and_channel) {
            // A stack that was stored from back to front could not be written as it is filtered.
            if (!std::ranges::is_sorted(volume)) {
                return {};
            }
            volumes.push_back(std::move(volume));
        }
    }
    return std::ssize(seen) == pages ? volumes : Volumes();
}

OwnOme own_ome_description(const std::string& description, const std::filesystem::path& file,
                           std::span<const int> page_of_directory) {
    Xml document(ome_in_utf8(description));
    const pugi::xml_node root = ome::root(document);
    const pugi::xml_node pointer = ome::child(root, "BinaryOnly");
    const std::string id = root.attribute("UUID").value();
    const bool has_companion = !pointer.empty();
    if (has_companion) {
        document = Xml(ome_in_utf8(companion_description(file, pointer.attribute("MetadataFile").value())));
    }
    const bool had_other_planes =
        keep_own_planes(document, own_file_test(document, id, file.filename(), has_companion), page_of_directory);
    document.remove_where("local-name()='UUID' or (local-name()='BinData' and local-name(..)='Pixels')");
    return {ome::images(document).empty() ? "" : document.text(), has_companion || had_other_planes};
}

}  // namespace halation::io
