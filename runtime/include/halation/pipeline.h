#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "halation/filter.h"

namespace halation {

struct Recipe;

enum class LastChannel {
    automatic,  ///< Alpha where there are 2 or 4 channels.
    alpha,
    data,  ///< A band like the others, unless a stage's `--alpha` says otherwise.
};

/// How a level v, from 0 to 1, encodes light: `slope * v` below the knee, and `((v + offset) / (1 + offset))^gamma`
/// from there on. The default is sRGB's curve, and a plain power is `{gamma, 0, 0}`.
struct TransferCurve {
    double gamma = 2.4;
    double offset = 0.055;
    double knee = 0.04045;
    double slope = 1 / 12.92;
    bool operator==(const TransferCurve&) const = default;
};

/// What an input is, beyond its shape.
struct InputMeaning {
    LastChannel last_channel = LastChannel::automatic;
    /// The value of a missing sample, which is the default for each stage's `--nodata`.
    std::optional<double> nodata = {};
    /// For an image with a mask: its own type. It is given as floats, with NaN for each sample that the mask hides.
    std::optional<SampleType> masked_type = {};
    /// What `--linear` decodes.
    TransferCurve curve = {};
    /// Set for a volume: its planes, each of which has the input's shape. `Filter::run_array` takes it.
    std::optional<int> depth = {};
};

/// An image that a program takes beside `in`.
struct FurtherImage {
    Shape shape;
    InputMeaning meaning = {};
};

struct PipelineOptions {
    /// Replace the numbers of a program's `param` lines.
    std::map<std::string, double> params = {};
    /// Halide generates fused kernels for this machine when a filter is planned, and they are cached on disk.
    bool jit = false;
    /// Reads the value of each `--kernel`. `io::load_kernel` also opens files.
    KernelLoader load_kernel = parse_kernel;
};

struct OpenClProgram {
    std::string name;
    std::string source;  ///< Byte for byte what the driver gets.
};

/// Any chain or program, ready to be planned. Copies share it, and any number of threads may use it at once.
class Pipeline {
public:
    /// Reads a chain such as "blur --sigma 2 | gradient --component x", or a program such as "out = in(x + 1, y) - in".
    explicit Pipeline(std::string_view text, const PipelineOptions& options = {});
    explicit Pipeline(const Chain& chain);

    /// If not, the input's shape gives only the width and height.
    [[nodiscard]] bool reads_input() const;
    /// The names on a program's `input` lines. Functions take those images in this order.
    [[nodiscard]] std::vector<std::string> further_images() const;
    /// The names of a program's outputs, in the order of its `output` lines. A plan makes the first.
    [[nodiscard]] std::vector<std::string> outputs() const;
    /// The same program, whose plans make this output instead. Throws if there is none of that name.
    [[nodiscard]] Pipeline with_output(std::string_view name) const;
    /// The same program, whose plans make all outputs in one call of `Filter::run_all`. `Options::type` and
    /// `Options::view` are for the first.
    [[nodiscard]] Pipeline with_all_outputs() const;

    /// Throws if the request is wrong or past a limit. With `jit` it also builds the pipeline, unless that is cached.
    [[nodiscard]] Filter plan(const Shape& input, const Options& options = {}, const InputMeaning& meaning = {},
                              std::span<const FurtherImage> further = {}) const;
    /// What that plan would run on the `opencl` backend. Needs no device.
    [[nodiscard]] std::vector<OpenClProgram> opencl_programs(const Shape& input, const Options& options = {},
                                                             const InputMeaning& meaning = {},
                                                             std::span<const FurtherImage> further = {}) const;

private:
    friend struct Recipe;
    explicit Pipeline(std::shared_ptr<const Recipe> recipe) : recipe_(std::move(recipe)) {}

    std::shared_ptr<const Recipe> recipe_;
};

}  // namespace halation
