#include "io/formats/tiff_metadata.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "io/metadata/blocks.h"
#include "io/metadata/microscopes.h"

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

void describe_colour_map(Header& header, const Shape& shape, Directory& page) {
    Annotations& annotations = header.annotations;
    // A colour map has one entry for each value of the type.
    const Directory table = std::exchange(annotations.display_table, {});
    if (table.has(TIFFTAG_COLORMAP) && shape.type != annotations.origin.shape.type) {
        annotations.left_out.emplace_back("display table");
    } else {
        for (const auto& [tag, field] : table.fields) {
            page.fields[tag] = field;
        }
    }
    if (header.palette.empty()) {
        return;
    }
    if (shape.channels != 1 || (shape.type != SampleType::u8 && shape.type != SampleType::u16)) {
        annotations.left_out.emplace_back("palette");
        return;
    }
    const std::size_t entries = std::size_t{1} << 8 * sample_bytes(shape.type), grey_step = 0xFFFF / (entries - 1);
    std::vector<double> map;
    for (std::size_t colour = 0; colour < 3; ++colour) {
        for (std::size_t index = 0; index < entries; ++index) {
            map.push_back(static_cast<double>(index < header.palette.size() ? header.palette[index].at(colour)
                                                                            : index * grey_step));
        }
    }
    page.set(TIFFTAG_PHOTOMETRIC, TIFF_SHORT, {PHOTOMETRIC_PALETTE});
    page.set(TIFFTAG_COLORMAP, TIFF_SHORT, map);
    if (std::ranges::any_of(header.palette, [](const auto& entry) { return entry[3] != 0xFFFF; })) {
        annotations.left_out.emplace_back("the palette's transparency");
    }
}

}  // namespace

Annotations read_tiff_metadata(const Directory& page, bool is_big_endian) {
    Annotations annotations{.density = Density::in(page), .tags_are_big_endian = is_big_endian};
    Directory exif{.children = page.children};
    for (const auto& [tag, field] : page.fields) {
        const bool needs_correcting =
            tag == TIFFTAG_IMAGEDESCRIPTION &&
            (kind_of_description(field.bytes) != StackDescription::none || is_aperio_description(field.bytes));
        if (tag == TIFFTAG_ICCPROFILE) {
            annotations.icc_profile = field.bytes;
        } else if (tag == TIFFTAG_XMLPACKET) {
            annotations.xmp = field.text();
        } else if (tag == TIFFTAG_RICHTIFFIPTC) {
            // Photoshop calls these bytes 32-bit numbers, but does not swap them.
            annotations.iptc = field.stored_bytes(is_big_endian);
        } else if (tag == TIFFTAG_PHOTOSHOP) {
            read_photoshop_resources(annotations, field.bytes);
        } else if (belongs_to_exif(tag) && !needs_correcting) {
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

void inherit_from_preview(Directory& page, const Directory& preview) {
    Annotations inherited;
    const bool is_georeferenced =
        std::ranges::any_of(page.fields, [](const auto& field) { return is_georeferencing(field.first); });
    for (const auto& [tag, field] : preview.fields) {
        if ((!describes_storage(tag) || tag == TIFFTAG_ORIENTATION) && tag != gdal_nodata_tag &&
            tag != TIFFTAG_GDAL_METADATA && !(is_georeferenced && is_georeferencing(tag))) {
            inherited.tiff_tags.fields[tag] = field;
        }
    }
    const auto step = [&](int tag) {
        return static_cast<double>(std::max<std::uint64_t>(1, preview.integer(tag))) /
               static_cast<double>(std::max<std::uint64_t>(1, page.integer(tag)));
    };
    correct_georeferencing(
        inherited, {.from = {}, .to = {}, .placement = {0, 0, step(TIFFTAG_IMAGEWIDTH), step(TIFFTAG_IMAGELENGTH)}});
    // A nodata value or a scale holds only for the same kind of numbers.
    const bool has_same_samples =
        std::ranges::all_of(std::array{TIFFTAG_BITSPERSAMPLE, TIFFTAG_SAMPLEFORMAT, TIFFTAG_SAMPLESPERPIXEL},
                            [&](int tag) { return page.integer(tag) == preview.integer(tag); });
    for (const int tag : {gdal_nodata_tag, TIFFTAG_GDAL_METADATA}) {
        if (has_same_samples && preview.has(tag)) {
            page.fields.emplace(tag, preview.fields.at(tag));
        }
    }
    std::map<int, Field>& rest = inherited.tiff_tags.fields;
    // tifffile describes each array by itself.
    if (const int tag = tag_of_description(preview, StackDescription::tifffile); tag != 0) {
        rest.erase(tag);
    }
    page.fields.merge(rest);
    if (rest.contains(TIFFTAG_IMAGEDESCRIPTION) &&
        rest.at(TIFFTAG_IMAGEDESCRIPTION).bytes != page.bytes(TIFFTAG_IMAGEDESCRIPTION)) {
        page.fields.emplace(second_description_tag, page.fields.at(TIFFTAG_IMAGEDESCRIPTION));
        page.fields[TIFFTAG_IMAGEDESCRIPTION] = rest.at(TIFFTAG_IMAGEDESCRIPTION);
    }
    for (const Directory& child : preview.children) {
        if (std::ranges::count(page.children, child.tag, &Directory::tag) == 0) {
            page.children.push_back(child);
        }
    }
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

void describe_channels(Header& header, const Shape& shape, Directory& page) {
    const int colours =
        shape.channels >= 3 && header.colours != 1 && (header.colours == 3 || shape.channels <= 4) ? 3 : 1;
    page.set_shorts(TIFFTAG_PHOTOMETRIC, colours == 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
    if (shape.channels > colours) {
        std::vector<double> meanings = header.extra_samples;
        meanings.resize(shape.channels - colours, EXTRASAMPLE_UNSPECIFIED);
        meanings.back() = header.has_alpha ? EXTRASAMPLE_UNASSALPHA : meanings.back();
        page.set(TIFFTAG_EXTRASAMPLES, TIFF_SHORT, meanings);
    }
    describe_colour_map(header, shape, page);
}

bool needs_big_endian(const Annotations& annotations) {
    return annotations.tiff_tags.has(imagej_data_tag)
               ? annotations.tags_are_big_endian
               : annotations.exif.starts_with("MM") && has_maker_note(exif_directory(annotations.exif));
}

}  // namespace halation::io
