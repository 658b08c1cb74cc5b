#include "io/formats/tiff_metadata.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "io/metadata/blocks.h"

namespace halation::io {
namespace {

struct TagRange {
    int first;
    int last = first;
};

bool is_among(int tag, std::initializer_list<TagRange> ranges) {
    return std::ranges::any_of(ranges, [&](TagRange range) { return tag >= range.first && tag <= range.last; });
}

/// How the pixels are laid out, coded or bounded. The writer says that afresh.
bool describes_storage(int tag) {
    constexpr int lerc_parameters = 50674;
    return is_among(tag, {{TIFFTAG_SUBFILETYPE, TIFFTAG_FILLORDER},
                          {TIFFTAG_STRIPOFFSETS, TIFFTAG_PLANARCONFIG},
                          {TIFFTAG_FREEOFFSETS, TIFFTAG_RESOLUTIONUNIT},
                          {TIFFTAG_PREDICTOR},
                          {TIFFTAG_COLORMAP, TIFFTAG_DOTRANGE},
                          {TIFFTAG_EXTRASAMPLES, TIFFTAG_SMAXSAMPLEVALUE},
                          {TIFFTAG_INDEXED, TIFFTAG_JPEGTABLES},
                          {TIFFTAG_JPEGPROC, TIFFTAG_REFERENCEBLACKWHITE},
                          {TIFFTAG_MATTEING, TIFFTAG_TILEDEPTH},
                          {lerc_parameters}});
}

/// The tags that EXIF's first directory shares with TIFF. Windows adds a rating, a title and the like.
bool belongs_to_exif(int tag) {
    return is_among(tag, {{TIFFTAG_IMAGEDESCRIPTION, TIFFTAG_MODEL},
                          {TIFFTAG_SOFTWARE, TIFFTAG_DATETIME},
                          {TIFFTAG_ARTIST, TIFFTAG_HOSTCOMPUTER},
                          {TIFFTAG_COPYRIGHT},
                          {18246, 18249},
                          {40091, 40095}});
}

/// These point to other places in the file, or hold the unfiltered picture: global parameters, MetaMorph's, Zeiss's,
/// Photoshop's layers, and DNG's private data.
bool cannot_be_copied(int tag, const Field& field) {
    return is_among(tag, {{TIFFTAG_GLOBALPARAMETERSIFD}, {33628, 33631}, {34412}, {37724}, {TIFFTAG_DNGPRIVATEDATA}}) ||
           field.type == TIFF_IFD || field.type == TIFF_IFD8 || (tag != imagej_data_tag && embeds_picture(field.bytes));
}

bool has_maker_note(const Directory& exif) {
    return std::ranges::any_of(exif.children, [](const Directory& child) { return child.has(EXIFTAG_MAKERNOTE); });
}

}  // namespace

Annotations read_tiff_metadata(const Directory& page, bool is_big_endian) {
    Annotations annotations{.density = Density::in(page), .tags_are_big_endian = is_big_endian};
    Directory exif{.children = page.children};
    for (const auto& [tag, field] : page.fields) {
        const bool describes_stack =
            tag == TIFFTAG_IMAGEDESCRIPTION && kind_of_description(field.bytes) != StackDescription::none;
        if (tag == TIFFTAG_ICCPROFILE) {
            annotations.icc_profile = field.bytes;
        } else if (tag == TIFFTAG_XMLPACKET) {
            annotations.xmp = field.text();
        } else if (tag == TIFFTAG_RICHTIFFIPTC) {
            // Photoshop calls these bytes 32-bit numbers, but does not swap them.
            annotations.iptc = field.stored_bytes(is_big_endian);
        } else if (tag == TIFFTAG_PHOTOSHOP) {
            read_photoshop_resources(annotations, field.bytes);
        } else if (belongs_to_exif(tag) && !describes_stack) {
            exif.fields[tag] = field;
        } else if (!describes_storage(tag) && cannot_be_copied(tag, field)) {
            annotations.left_out.push_back(fmt::format("TIFF tag {}", tag));
        } else if (!describes_storage(tag)) {
            annotations.tiff_tags.fields[tag] = field;
        }
    }
    // Where the first description has gone into EXIF, the second takes its place, and is corrected there.
    if (auto& tags = annotations.tiff_tags.fields;
        tags.contains(second_description_tag) && exif.has(TIFFTAG_IMAGEDESCRIPTION)) {
        tags[TIFFTAG_IMAGEDESCRIPTION] = tags.extract(second_description_tag).mapped();
    }
    if (!exif.fields.empty() || !exif.children.empty()) {
        annotations.exif = exif_block(exif, is_big_endian);
    }
    if (page.is_damaged) {
        annotations.left_out.emplace_back("damaged TIFF tags");
    }
    return annotations;
}

Directory take_tiff_metadata(Annotations& annotations) {
    Directory page = std::exchange(annotations.tiff_tags, {});
    const auto put = [&](int tag, TIFFDataType type, std::string& bytes) {
        if (!bytes.empty()) {
            page.fields[tag] = {type, std::exchange(bytes, {})};
        }
    };
    if (Directory exif = exif_directory(annotations.exif); !exif.fields.empty() || !exif.children.empty()) {
        std::erase_if(exif.fields, [](const auto& field) { return describes_storage(field.first); });
        if (page.has(TIFFTAG_IMAGEDESCRIPTION) && exif.has(TIFFTAG_IMAGEDESCRIPTION)) {
            page.fields[second_description_tag] = page.fields.extract(TIFFTAG_IMAGEDESCRIPTION).mapped();
        }
        page.fields.merge(exif.fields);
        page.children = std::move(exif.children);
        annotations.exif.clear();
        if (exif.is_damaged) {
            annotations.left_out.emplace_back("damaged EXIF tags");
        }
    }
    put(TIFFTAG_ICCPROFILE, TIFF_UNDEFINED, annotations.icc_profile);
    put(TIFFTAG_XMLPACKET, TIFF_BYTE, annotations.xmp);
    put(TIFFTAG_RICHTIFFIPTC, TIFF_UNDEFINED, annotations.iptc);
    put(TIFFTAG_PHOTOSHOP, TIFF_BYTE, annotations.photoshop);
    if (const std::optional<Density> density = std::exchange(annotations.density, {})) {
        page.set(TIFFTAG_XRESOLUTION, TIFF_RATIONAL, {density->x});
        page.set(TIFFTAG_YRESOLUTION, TIFF_RATIONAL, {density->y});
        page.set(TIFFTAG_RESOLUTIONUNIT, TIFF_SHORT, {RESUNIT_NONE + static_cast<double>(density->unit)});
    }
    if (!page.has(TIFFTAG_IMAGEDESCRIPTION) && !annotations.texts.empty()) {
        std::string description;
        for (const Text& text : std::exchange(annotations.texts, {})) {
            description += (description.empty() ? "" : "\n") + text.as_comment();
        }
        page.fields[TIFFTAG_IMAGEDESCRIPTION] = Field::of_text(description);
    }
    return page;
}

bool needs_big_endian(const Annotations& annotations) {
    return annotations.tiff_tags.has(imagej_data_tag)
               ? annotations.tags_are_big_endian
               : annotations.exif.starts_with("MM") && has_maker_note(exif_directory(annotations.exif));
}

}  // namespace halation::io
