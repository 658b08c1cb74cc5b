#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "halation/array.h"
#include "halation/device.h"
#include "halation/image.h"
#include "halation/stage.h"

namespace halation {

/// `automatic` is the best CPU backend. One that is asked for by name runs or throws: it never falls back.
enum class Backend { automatic, cpu, avx2, avx512, opencl, cuda };

/// Only the questions about `opencl` and `cuda` load their drivers.
[[nodiscard]] bool is_available(Backend backend);

/// How results are put into the output type.
enum class View {
    automatic,  ///< `scaled` for a gradient in an unsigned type, else `raw`.
    raw,        ///< Rounded and saturated.
    scaled,     ///< A full-range step becomes white, and signed results lie around mid-grey.
    abs,        ///< `scaled` of the absolute value.
    normalize,  ///< Minimum to maximum fills the range.
    color,      ///< A gradient's angle as hue and its magnitude as brightness.
};

struct Options {
    Backend backend = Backend::automatic;
    std::optional<Device> device = {};  ///< For a GPU. Default: `Device::open()` or `Device::open_cuda()`.
    int threads = 0;                    ///< 0: as many as this process may use.
    View view = View::automatic;
    /// Default: the input's type, but a float for a program and after a gradient, u8 after edges and i32 for a ramp.
    std::optional<SampleType> type = {};
    /// The output holds floats: the numbers that `type` would get, perhaps not yet rounded and saturated, and NaN for
    /// each missing sample. From these a caller can make a mask, or count what the type cannot hold.
    bool unrounded = false;
};

/// What ran.
struct Report {
    Backend backend = Backend::cpu;
    int threads = 1;
    double total_ms = 0;
    /// Parts of the total on a GPU. Copies and kernels may overlap.
    double build_ms = 0;
    double upload_ms = 0;
    double kernel_ms = 0;
    double download_ms = 0;
};

/// Rows `first` to `first + count - 1`.
struct Rows {
    int first = 0;
    int count = 0;

    [[nodiscard]] constexpr int end() const { return first + count; }
    bool operator==(const Rows&) const = default;
};

/// Where an image lies on another, in that one's pixels: its top left corner, and the size of its own pixels. All
/// are 0 for an image that does not lie on the other, such as a warp or a histogram.
struct Placement {
    double left = 0;
    double top = 0;
    double step_x = 1;
    double step_y = 1;
    bool operator==(const Placement&) const = default;
};

/// What a filter's output is, beyond its shape.
struct OutputMeaning {
    bool has_alpha = false;
    Placement placement = {};
    /// The samples are still colours or intensities, and not slopes, edges or truth values.
    bool is_picture = true;
    /// For each channel, the channel of `in` whose quantity it holds in the same units, or -1. That band's name, scale
    /// and offset still describe it.
    std::vector<int> bands = {};
    /// Some samples may be missing.
    bool has_missing = false;
    /// What they hold, if no valid sample can: the input's marker, or NaN. Other integers need `Options::unrounded` to
    /// be told apart.
    std::optional<double> nodata = {};
    /// Set for a volume: its planes, each of which has the output's shape.
    std::optional<int> depth = {};
};

/// A chain or a program, planned for one input shape. Copies share the plan, and any number of threads may run it at
/// once.
class Filter {
public:
    /// For a chain that starts with a ramp, `input` gives only the width and height, and runs ignore their input.
    Filter(const Chain& chain, const Shape& input, const Options& options = {});

    [[nodiscard]] Shape output_shape() const;
    [[nodiscard]] OutputMeaning output_meaning() const;
    /// The same for each output, of which `Pipeline::with_all_outputs` may give several.
    [[nodiscard]] std::vector<Shape> output_shapes() const;
    [[nodiscard]] std::vector<OutputMeaning> output_meanings() const;
    /// Never `automatic`.
    [[nodiscard]] Backend backend() const;
    /// The plan in words, one line a step. The wording is for people and may change.
    [[nodiscard]] std::string describe() const;

    // NOLINTBEGIN(modernize-use-nodiscard): the report is optional.
    /// The views may overlap.
    Report run(ConstImageView input, ImageView output) const;
    /// With both images on the filter's device. Returns when the result is complete, except for `Device::wrap_cuda`.
    Report run(const DeviceImage& input, DeviceImage& output) const;
    /// Filters each page, or each volume. An input of one page serves for all. The arrays may overlap.
    Report run_array(const ConstArrayView& input, const ArrayView& output) const;

    /// The input rows that a band of output rows is made from: all of them where the plan needs the whole image.
    [[nodiscard]] Rows input_rows(Rows output_rows) const;
    /// A band height at which little work is repeated between bands. Any other gives the same result.
    [[nodiscard]] int band_rows() const;
    /// Computes the rows from `output_top` on. `input` starts at row `input_top` and holds their `input_rows()`.
    Report run_band(ConstImageView input, int input_top, ImageView output, int output_top) const;

    /// The same three for a volume, in slabs of whole planes. The arrays have the axis z, and no other pages.
    [[nodiscard]] Rows input_planes(Rows output_planes) const;
    [[nodiscard]] int slab_planes() const;
    Report run_slab(const ConstArrayView& input, int input_front, const ArrayView& output, int output_front) const;

    /// The same for a program with further images, which follow `in` in the order of its `input` lines.
    Report run_with(std::span<const ConstImageView> inputs, ImageView output) const;
    Report run_with(std::span<const DeviceImage* const> inputs, DeviceImage& output) const;
    Report run_with(std::span<const ConstArrayView> inputs, const ArrayView& output) const;
    /// Each band of input starts at `input_top`. Where the images differ in height, each is given whole.
    Report run_band_with(std::span<const ConstImageView> inputs, int input_top, ImageView output, int output_top) const;

    /// Makes all the outputs, in their order. Any may overlap an input.
    Report run_all(std::span<const ConstImageView> inputs, std::span<const ImageView> outputs) const;
    Report run_all(std::span<const ConstArrayView> inputs, std::span<const ArrayView> outputs) const;
    // NOLINTEND(modernize-use-nodiscard)

    /// Internal.
    struct State;

private:
    friend class Pipeline;
    explicit Filter(std::shared_ptr<const State> state) : state_(std::move(state)) {}

    std::shared_ptr<const State> state_;
};

/// Plans and runs in one call, to the type of `output`.
Report apply_chain(const Chain& chain, ConstImageView input, ImageView output, const Options& options = {});
[[nodiscard]] Image apply_chain(const Chain& chain, ConstImageView input, const Options& options = {});

}  // namespace halation
