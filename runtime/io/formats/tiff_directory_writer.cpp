// A mask follows its page in the chain, as GDAL and TIFF 6 have it. But ImageJ, OME and tifffile count the chain's
// directories as the pages of a stack, and GDAL gives the first page the first mask in the chain, whoever's it is. In
// those cases a mask goes only below its page, as a SubIFD. For any page but the first, GDAL looks nowhere else, so
// those always have that directory.
#include "io/formats/tiff_directory_writer.h"

#include <fmt/format.h>

#include <algorithm>

#include "io/bytes.h"
#include "io/metadata/blocks.h"

namespace halation::io {
namespace {

constexpr TagLayout waiting_layout{.is_big_endian = false, .is_bigtiff = true};
constexpr std::size_t longest_header = 16;

void place_strips(Directory& directory, const TagLayout& layout, std::uint64_t shift = 0) {
    std::vector<double> offsets = directory.numbers(TIFFTAG_STRIPOFFSETS);
    for (double& offset : offsets) {
        offset += static_cast<double>(shift);
    }
    const TIFFDataType type = layout.is_bigtiff ? TIFF_LONG8 : TIFF_LONG;
    directory.set(TIFFTAG_STRIPOFFSETS, type, offsets);
    directory.set(TIFFTAG_STRIPBYTECOUNTS, type, directory.numbers(TIFFTAG_STRIPBYTECOUNTS));
}

/// tifffile gives up on the shapes of all arrays in a file if one directory lacks its own.
void add_tifffile_shape(Directory& mask) {
    const std::uint64_t samples = mask.integer(TIFFTAG_SAMPLESPERPIXEL);
    mask.fields[TIFFTAG_IMAGEDESCRIPTION] =
        Field::of_text(fmt::format(R"({{"shape": [{}{}, {}]}})", samples > 1 ? fmt::format("{}, ", samples) : "",
                                   mask.integer(TIFFTAG_IMAGELENGTH), mask.integer(TIFFTAG_IMAGEWIDTH)));
}

}  // namespace

TiffDirectoryWriter::TiffDirectoryWriter(OutputFile& file, std::uint64_t classic_limit)
    : file_(file), classic_limit_(classic_limit), waiting_(file), mask_strips_(file) {}

std::size_t TiffDirectoryWriter::reserve_for_imagej(const Directory& first, std::size_t strips,
                                                    std::uint64_t page_bytes) {
    const std::uint64_t position = position_of(file_);
    // Each strip has an offset and a size, in two more fields.
    const std::size_t bytes = waiting_layout.encode(first, position).size() + 16 * strips + 40;
    const double expected = static_cast<double>(claimed_pages(first)) * static_cast<double>(page_bytes + bytes);
    if (expected < static_cast<double>(classic_limit_) / 2 || position + bytes + page_bytes > classic_limit_) {
        return 0;
    }
    reserved_position_ = position;
    return bytes;
}

void TiffDirectoryWriter::wait(const Directory& directory) {
    const std::string block = waiting_layout.header(longest_header) + waiting_layout.encode(directory, longest_header);
    waiting_.append(integer_bytes(block.size(), 8) + block);
}

Directory TiffDirectoryWriter::take_waiting() {
    const std::size_t size = integer_at(waiting_.read(next_waiting_, 8), 0, 8);
    next_waiting_ += 8 + size;
    return exif_directory(waiting_.read(next_waiting_ - size, size));
}

void TiffDirectoryWriter::add(Directory page, const WrittenPage& written, const std::optional<Mask>& mask) {
    if (count_ == 0) {
        first_ = std::move(page);
    } else {
        // tifffile describes an array on its first page only.
        is_stack_ |= tag_of_description(first_, StackDescription::tifffile) != 0 &&
                     tag_of_description(page, StackDescription::tifffile) == 0;
        wait(page);
    }
    if (mask) {
        wait(mask->directory);
        masks_[count_] = mask->hides_any;
        has_gaps_ |= mask->hides_any;
    }
    if (count_ == 0 || written_.rbegin()->second != written) {
        written_[count_] = written;
    }
    ++count_;
}

bool TiffDirectoryWriter::fits_one_directory() const {
    const Shape& shape = written_.begin()->second.shape;
    return reserved_position_ != 0 && !has_gaps_ && claimed_pages(first_) == static_cast<std::uint64_t>(count_) &&
           tag_of_description(first_, StackDescription::ome) == 0 &&
           std::ranges::all_of(written_, [&](const auto& page) { return page.second.shape == shape; });
}

void TiffDirectoryWriter::append_page(const TagLayout& layout, int index, std::uint64_t masks_position) {
    Directory page = index == 0 ? first_ : take_waiting();
    place_strips(page, layout);
    const auto has_gaps = [&](int number) { return masks_.contains(number) && masks_.at(number); };
    const bool is_last = index == count_ - 1;
    Directory mask = masks_.contains(index) ? take_waiting() : Directory{};
    // Readers of stacks expect all pages to have the same directories below them.
    if (!has_gaps(index) && !(is_stack_ && has_gaps_ && masks_.contains(index))) {
        file_.write(layout.encode(page, position_of(file_), is_last));
        return;
    }
    place_strips(mask, layout, masks_position);
    if (tag_of_description(first_, StackDescription::tifffile) != 0) {
        add_tifffile_shape(mask);
    }
    const bool is_in_chain = !is_stack_ && has_gaps(0);
    if (!is_in_chain || index > 0) {
        mask.tag = TIFFTAG_SUBIFD;
        page.children.push_back(mask);
    }
    file_.write(layout.encode(page, position_of(file_), is_last && !is_in_chain));
    if (is_in_chain) {
        file_.write(layout.encode(mask, position_of(file_), is_last));
    }
}

void TiffDirectoryWriter::finish(bool is_big_endian) {
    const std::uint64_t masks_position = position_of(file_);
    const int ome_tag = tag_of_description(first_, StackDescription::ome);
    if (ome_tag != 0) {
        first_.fields[ome_tag] = Field::of_text(describe_ome_pages(first_.text(ome_tag), written_));
    }
    is_stack_ |= ome_tag != 0 || tag_of_description(first_, StackDescription::imagej) != 0;
    constexpr std::size_t chunk = 1 << 20;
    for (std::uint64_t at = 0; has_gaps_ && at < mask_strips_.size(); at += chunk) {
        file_.write(mask_strips_.read(at, std::min(chunk, mask_strips_.size() - at)));
    }
    file_.write(std::string(position_of(file_) % 2, '\0'));

    // A mask may get a description, a field that points to it, and a second directory.
    constexpr std::size_t added_for_mask = 96;
    const std::uint64_t most_bytes = waiting_layout.encode(first_, 0).size() +
                                     (waiting_.size() + added_for_mask * masks_.size()) * (has_gaps_ ? 2 : 1);
    const bool is_large = position_of(file_) + most_bytes > classic_limit_;
    const TagLayout layout{.is_big_endian = is_big_endian, .is_bigtiff = is_large && !fits_one_directory()};
    std::uint64_t first_position = position_of(file_);
    if (is_large && !layout.is_bigtiff) {
        first_position = reserved_position_;
        place_strips(first_, layout);
        file_.seek(first_position);
        file_.write(layout.encode(first_, first_position));
    } else {
        for (int index = 0; index < count_; ++index) {
            append_page(layout, index, masks_position);
        }
    }
    file_.seek(0);
    file_.write(layout.header(first_position));
}

}  // namespace halation::io
