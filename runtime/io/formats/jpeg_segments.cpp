// A segment's data starts with a name that says what it holds. What is longer than one segment is cut into several.
#include "io/formats/jpeg_segments.h"

#include <fmt/core.h>

#include <map>
#include <utility>

#include "io/bytes.h"
#include "io/metadata/blocks.h"

namespace halation::io {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t longest_segment = 65533;
constexpr int app0 = 0xE0;
constexpr int comment_marker = 0xFE;

struct Kind {
    int marker;
    std::string_view name;

    [[nodiscard]] std::size_t room() const { return longest_segment - name.size(); }
    [[nodiscard]] JpegSegment holding(const std::string& data) const { return {marker, std::string(name) + data}; }
};

constexpr Kind exif_kind{app0 + 1, "Exif\0\0"sv};
constexpr Kind xmp_kind{app0 + 1, "http://ns.adobe.com/xap/1.0/\0"sv};
/// Then a digest, the whole length and this part's offset.
constexpr Kind xmp_extension_kind{app0 + 1, "http://ns.adobe.com/xmp/extension/\0"sv};
constexpr std::size_t digest_bytes = 32;
/// Then this part's number from 1, and the number of parts.
constexpr Kind profile_kind{app0 + 2, "ICC_PROFILE\0"sv};
constexpr Kind index_kind{app0 + 2, "MPF\0"sv};
constexpr Kind photoshop_kind{app0 + 13, "Photoshop 3.0\0"sv};
/// What libjpeg reads and writes itself, and thumbnails.
constexpr std::array<Kind, 4> passed_over = {{{app0, "JFIF"}, {app0, "JFXX"}, {app0, "AVI1"}, {app0 + 14, "Adobe"}}};

JpegCompanions companions_in(std::string_view index) {
    constexpr int entries_tag = 0xB002;
    constexpr std::size_t entry_bytes = 16;
    constexpr std::uint64_t preview_class = 1;
    const std::string entries = exif_directory(index).bytes(entries_tag);
    for (std::size_t at = entry_bytes; at < entries.size(); at += entry_bytes) {
        if ((integer_at(entries, at, 4, index.starts_with("MM")) >> 16U & 0xFFU) != preview_class) {
            return JpegCompanions::pictures;
        }
    }
    return entries.size() > entry_bytes ? JpegCompanions::previews : JpegCompanions::none;
}

std::string joined(const std::map<std::uint64_t, std::string_view>& parts) {
    std::string whole;
    for (const auto& [place, part] : parts) {
        whole += part;
    }
    return whole;
}

}  // namespace

JpegCompanions read_jpeg_segments(const std::vector<JpegSegment>& segments, Annotations& annotations) {
    JpegCompanions companions = JpegCompanions::none;
    std::map<std::uint64_t, std::string_view> profile, xmp_extension;
    std::size_t profile_parts = 0;
    std::string resources;
    for (const JpegSegment& segment : segments) {
        std::string_view data;
        const auto is = [&](const Kind& kind) {
            data = slice(segment.data, kind.name.size());
            return segment.marker == kind.marker && segment.data.starts_with(kind.name);
        };
        if (segment.marker == comment_marker) {
            annotations.texts.push_back({.value = segment.data});
        } else if (is(exif_kind) && annotations.exif.size() % exif_kind.room() == 0) {
            annotations.exif += data;
        } else if (is(xmp_kind) && annotations.xmp.empty()) {
            annotations.xmp = data;
        } else if (is(xmp_extension_kind)) {
            xmp_extension[integer_at(data, digest_bytes + 4, 4)] = slice(data, digest_bytes + 8);
        } else if (is(profile_kind)) {
            profile[integer_at(data, 0, 1)] = slice(data, 2);
            profile_parts = integer_at(data, 1, 1);
        } else if (is(index_kind)) {
            companions = companions_in(data);
        } else if (is(photoshop_kind)) {
            resources += data;
        } else if (std::ranges::none_of(passed_over, is)) {
            annotations.left_out.push_back(fmt::format("APP{} segment", segment.marker - app0));
        }
    }
    if (profile.size() >= profile_parts) {
        annotations.icc_profile = joined(profile);
    } else {
        annotations.left_out.emplace_back("damaged ICC profile");
    }
    if (!xmp_extension.empty()) {
        if (const std::optional<std::string> whole = joined_xmp(annotations.xmp, joined(xmp_extension))) {
            annotations.xmp = *whole;
        } else {
            annotations.left_out.emplace_back("damaged extended XMP");
        }
    }
    read_photoshop_resources(annotations, resources);
    return companions;
}

std::vector<JpegSegment> take_jpeg_segments(Annotations& annotations) {
    std::vector<JpegSegment> segments;
    if (!annotations.exif.empty() && annotations.exif.size() <= exif_kind.room()) {
        segments.push_back(exif_kind.holding(std::exchange(annotations.exif, {})));
    }
    if (const std::optional<SplitXmp> xmp = split_xmp(annotations.xmp, xmp_kind.room());
        xmp && !xmp->standard.empty()) {
        segments.push_back(xmp_kind.holding(xmp->standard));
        const std::size_t room = xmp_extension_kind.room() - digest_bytes - 8;
        for (std::size_t at = 0; at < xmp->extension.size(); at += room) {
            segments.push_back(xmp_extension_kind.holding(xmp->digest + integer_bytes(xmp->extension.size(), 4) +
                                                          integer_bytes(at, 4) + xmp->extension.substr(at, room)));
        }
        annotations.xmp.clear();
    }
    const std::size_t profile_room = profile_kind.room() - 2;
    if (const std::size_t parts = (annotations.icc_profile.size() + profile_room - 1) / profile_room; parts <= 255) {
        for (std::size_t part = 0; part < parts; ++part) {
            segments.push_back(profile_kind.holding(integer_bytes(part + 1, 1) + integer_bytes(parts, 1) +
                                                    annotations.icc_profile.substr(part * profile_room, profile_room)));
        }
        annotations.icc_profile.clear();
    }
    const std::string resources = take_photoshop_resources(annotations);
    for (std::size_t at = 0; at < resources.size(); at += photoshop_kind.room()) {
        segments.push_back(photoshop_kind.holding(resources.substr(at, photoshop_kind.room())));
    }
    for (const Text& text : std::exchange(annotations.texts, {})) {
        const std::string comment = text.as_comment();
        for (std::size_t at = 0; at < comment.size(); at += longest_segment) {
            segments.push_back({comment_marker, comment.substr(at, longest_segment)});
        }
    }
    return segments;
}

}  // namespace halation::io
