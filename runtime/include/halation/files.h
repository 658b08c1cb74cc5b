#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "halation/io.h"
#include "halation/pipeline.h"

/// Filtering from file to file, and files of several pages. Link `Halation::io`. Nothing here prints.
namespace halation::io {

/// One line for the user, which names the file that it is about.
struct Message {
    enum class Kind {
        note,   ///< Something was converted or left out.
        hint,   ///< The result is what was asked for, but probably not what was meant.
        error,  ///< A file of a batch failed.
    };
    Kind kind = Kind::note;
    std::string text;
};

/// What was done to one file. The shapes and the filter are those of its first page.
struct FileReport {
    Shape input;
    Shape output;   ///< As the file stores it.
    Filter filter;  ///< Its type is wider where a mask is written, or saturated samples are counted.
    int pages = 0;
    /// How long each part was busy. They overlap within `total_ms`.
    Report filtering = {};
    double read_ms = 0;
    double write_ms = 0;
    double total_ms = 0;
};

struct FileOptions {
    Options filter = {};
    /// The file for each of a program's `input` lines. It is read again for each page. A TIFF of several pages goes
    /// with the input page by page.
    std::map<std::string, std::filesystem::path> further_images = {};

    std::optional<int> page = {};  ///< Takes only this page, counted from 0.
    bool all_pages = false;        ///< Stacks the pages in NPY, PNM, CSV or WebP. TIFF gets them all anyway.
    std::string axes = {};         ///< An NPY array's axes, such as "cyx" or "nyxc", where n counts pages and z planes.

    std::string format = {};              ///< An extension. Default: the output's own.
    int quality = 0;                      ///< For JPEG and WebP, 1 to 100. 0 is 90, but keeps a WebP lossless.
    std::optional<int> compression = {};  ///< For PNG (default 1) and TIFF (default 0): 0 for none, up to 9.
    bool lossless = false;                ///< For WebP.
    bool progressive = false;             ///< For JPEG.
    bool strip = false;                   ///< Converts colours to sRGB, and leaves out the metadata.
    bool skip_existing = false;           ///< A batch skips inputs whose output exists.

    /// These may be called on any thread, but never at the same time.
    std::function<void(const Message&)> on_message = {};
    std::function<void(double)> on_progress = {};           ///< From 0 to 1.
    std::function<void(const FileReport&)> on_report = {};  ///< When an output is complete.

    /// Keeps where a photograph was taken. A result that replaces its input does so anyway.
    bool keep_location = false;
    /// Filters a palette's indices and not its colours, as a stage's `--indices` does.
    bool indices = false;
    /// The pages are the planes of volumes, as a z among the `axes` says too. A TIFF's ImageJ or OME axes keep
    /// channels and times apart.
    bool volume = false;
};

/// Decodes, filters and encodes at the same time, in memory that grows with neither the height nor the pages.
/// Either path may be "-", and they may be the same. A failure leaves `output` as it was.
void filter_file(const Pipeline& pipeline, const std::filesystem::path& input, const std::filesystem::path& output,
                 const FileOptions& options = {});

/// For a chain or a program that reads no image.
void generate_file(const Pipeline& pipeline, int width, int height, const std::filesystem::path& output,
                   const FileOptions& options = {});

/// Filters files, and the trees of folders, into `folder`. Goes on past bad files, with an error message for each, and
/// returns how many there were. Throws before it starts if two inputs would get one name.
[[nodiscard]] int filter_files(const Pipeline& pipeline, std::span<const std::filesystem::path> inputs,
                               const std::filesystem::path& folder, const FileOptions& options = {});

/// Every page, or `options.page`. f64 samples become f32 unless `options.filter.type` is f64.
[[nodiscard]] std::vector<ImageFile> read_pages(const std::filesystem::path& path, const FileOptions& options = {});

/// As `write`, with the further options. TIFF, PNM, PFM, NPY, CSV and WebP hold several pages; the metadata goes with
/// the first.
void write_pages(const std::filesystem::path& path, std::span<const ConstImageView> pages,
                 const Metadata& metadata = {}, const FileOptions& options = {});

}  // namespace halation::io
