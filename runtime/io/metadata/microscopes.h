#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "io/metadata/annotations.h"

/// What ImageJ, OME and microscopes' own programs keep in a TIFF. Any of it may be damaged in any way.
namespace halation::io {

// imagej.cpp

void correct_imagej(Annotations& annotations, const Change& change);
[[nodiscard]] Volumes imagej_volumes(const std::string& description, int pages);
/// Turns a sample into the quantity that it stands for.
using Calibration = std::function<double(double)>;
/// Makes the calibration and the display ranges fit the type that is written. ImageJ calibrates only 8 and 16 bits, so
/// floats must hold the quantities themselves. For them, this returns the function that is to be applied.
[[nodiscard]] Calibration fit_imagej_to_type(Annotations& annotations, SampleType type);

// ome_planes.cpp

struct OwnOme {
    std::string text;  ///< Empty if nothing in it describes this file.
    /// It named other files, which the result will not.
    bool was_in_set = false;
};
/// The description of this file alone, in UTF-8, without names of files, and with the numbers of our pages.
/// `page_of_directory` has the page that each directory of the file's chain is, or -1.
[[nodiscard]] OwnOme own_ome_description(const std::string& description, const std::filesystem::path& file,
                                         std::span<const int> page_of_directory);
/// For such a description.
[[nodiscard]] Volumes ome_volumes(const std::string& description, int pages);

// ome.cpp

/// Corrects what is known from the first page. The rest waits for `describe_ome_pages`.
void correct_ome(Annotations& annotations, const Change& change);

struct WrittenPage {
    Shape shape;
    Shape shape_as_read;
    Placement placement;
    bool kept_numbers = true;

    bool operator==(const WrittenPage&) const = default;
};
/// Gives each image the size, pixel size and type of its pages. A page that is not listed is like the one before.
[[nodiscard]] std::string describe_ome_pages(const std::string& description, const std::map<int, WrittenPage>& pages);

// instruments.cpp

[[nodiscard]] inline bool is_aperio_description(std::string_view description) {
    return description.starts_with("Aperio");
}
/// For a change that moves the pixels.
void correct_instrument_tags(Annotations& annotations, const Change& change);

}  // namespace halation::io
