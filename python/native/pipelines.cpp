// Chains and programs on arrays, whose axes are named n, z, y, x and c.
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include "bindings.h"
#include "core/backends.h"
#include "core/limits.h"
#include "core/types.h"
#include "core/views.h"
#include "inspect/readable/readable.h"
#include "plan/channels.h"
#include "stages/recipe.h"
#include "text/kernel_text.h"

namespace halation::python {
namespace {

using InputArray = nb::ndarray<nb::ro, nb::device::cpu>;
using OutputArray = nb::ndarray<nb::device::cpu>;

/// `find` gives an array of weights, the bytes of a file, or None where the text itself is the kernel.
Kernel load_kernel(nb::handle find, std::string_view text) {
    const nb::gil_scoped_acquire gil;
    const nb::object found = is_kernel_name(text) ? nb::none() : find(text);
    if (found.is_none()) {
        return parse_kernel(text);
    }
    if (nb::bytes file; nb::try_cast(found, file)) {
        return parse_kernel_file({file.c_str(), file.size()}, text);
    }
    const auto cells = nb::cast<nb::ndarray<const double, nb::ndim<3>, nb::c_contig>>(found);
    const auto side = [&](std::size_t axis) {
        return static_cast<int>(std::min<std::size_t>(cells.shape(axis), INT_MAX));
    };
    return {
        .width = side(2), .height = side(1), .weights = {cells.data(), cells.data() + cells.size()}, .depth = side(0)};
}

/// `find_kernel` is called only until this returns.
void make_pipeline(Pipeline* pipeline, std::string_view text, const std::map<std::string, double>& params,
                   const nb::callable& find_kernel, bool jit, const std::string& compiler,
                   const std::string& halide_folder) {
    const KernelLoader loader = [find = nb::handle(find_kernel)](std::string_view name) {
        return load_kernel(find, name);
    };
    Recipe recipe = Recipe::read(text, {.params = params, .load_kernel = loader});
    recipe.jit = jit ? std::optional(CompilerPlace{compiler, halide_folder}) : std::nullopt;
    new (pipeline) Pipeline(recipe.pipeline());
}

/// Height, width, channels, type, whether the last channel is alpha, and whether there is a mask.
using Page = std::tuple<std::int64_t, std::int64_t, std::int64_t, SampleType, bool, bool>;

/// An image with a mask comes as floats.
FurtherImage image_of(const Page& page) {
    const auto [height, width, channels, type, has_alpha, has_mask] = page;
    check_size(width, height, channels);
    return {{static_cast<int>(width), static_cast<int>(height), static_cast<int>(channels),
             has_mask ? exact_real(type) : type},
            {.last_channel = has_alpha ? LastChannel::alpha : LastChannel::data,
             .masked_type = has_mask ? std::optional(type) : std::nullopt}};
}

/// What a plan depends on. The first of the images is `in`. Where one has a mask, the result is left unrounded.
struct Request {
    Request(const std::vector<Page>& pages, SampleType type, std::string_view view, std::optional<std::int64_t> depth)
        : options{.view = parse_name<View>("view", view), .type = type} {
        for (const Page& page : pages) {
            options.unrounded |= further.emplace_back(image_of(page)).meaning.masked_type.has_value();
        }
        input = further.at(0).shape;
        meaning = further.front().meaning;
        meaning.depth = depth ? std::optional<int>(std::min<std::int64_t>(*depth, INT_MAX)) : std::nullopt;
        further.erase(further.begin());
    }

    Shape input;
    InputMeaning meaning;
    Options options;
    std::vector<FurtherImage> further;
};

StackFilter plan(const Pipeline& pipeline, const Request& request, std::string_view backend,
                 const std::optional<std::string>& device, int threads) {
    Options options = request.options;
    options.backend = parse_name<Backend>("backend", backend);
    options.threads = threads;
    return made_without_gil([&] {
        return StackFilter{pipeline.plan(request.input, with_device(options, device), request.meaning, request.further),
                           request.input, request.meaning.depth};
    });
}

std::vector<std::pair<std::string, std::string>> opencl(const Pipeline& pipeline, const Request& request,
                                                        bool readable) {
    return made_without_gil([&] {
        std::vector<std::pair<std::string, std::string>> named;
        for (const auto& [name, source] :
             pipeline.opencl_programs(request.input, request.options, request.meaning, request.further)) {
            named.emplace_back(name, readable ? inspect::readable_source(source) : source);
        }
        return named;
    });
}

/// Whether every result of a chain on u8 is one of its input's samples, so that none can be rounded or saturated.
bool only_selects(const Pipeline& pipeline) {
    const Recipe& recipe = Recipe::of(pipeline);
    return !recipe.program && std::ranges::all_of(recipe.stages, [](const BoundStage& stage) {
        return stage.operation->traits().keeps_type && stage.flags.border_value == 0 && !stage.flags.nodata;
    });
}

/// Whether a result depends on a pixel's place, on the image's size, or on pixels at any distance.
bool needs_whole_page(const Recipe& recipe, const Plan& plan) {
    // A program's `width` and `height` are plain numbers in its plan.
    for (int index = 0; recipe.program && index < recipe.program->graph.size(); ++index) {
        if (const Origin origin = recipe.program->graph[index].origin;
            origin == Origin::width || origin == Origin::height) {
            return true;
        }
    }
    const Shape& input = plan.input_shape();
    return plan.needs_whole_image() || std::ranges::any_of(plan.steps, [&](const Step& step) {
               const bool is_resized = step.shape.width != input.width || step.depth != plan[0].depth ||
                                       (step.shape.height != input.height && step.sizing.row_divisor == 1);
               return is_resized || step.uses_position() || step.is<Scan>() ||
                      std::ranges::count(step.operands, Border::wrap, &Operand::border) > 0;
           });
}

/// Planes, rows, columns and channels.
using Sides = std::array<int, 4>;

Sides sides_of(const Shape& shape, std::optional<int> depth) {
    return {depth.value_or(1), shape.height, shape.width, shape.channels};
}

/// The output's shape, and how many planes, rows and columns from an output pixel its inputs can lie. There is no such
/// reach if a part of the image cannot be filtered as an image of its own.
std::pair<Sides, std::optional<std::array<int, 3>>> outline(const Pipeline& pipeline, const Request& request) {
    const Recipe& recipe = Recipe::of(pipeline);
    const Plan plan =
        recipe.plan({request.input, request.options.type, request.options.view, request.meaning, request.further}).plan;
    const Sides page = sides_of(plan.output_shape(), plan.steps.back().depth);
    if (needs_whole_page(recipe, plan)) {
        return {page, std::nullopt};
    }
    // Steps pass on what they want of their operands, from a pixel so far inside that no group starts before 0.
    constexpr int middle = 1 << 24;
    const auto reach_along = [&](Reach Operand::*axis) {
        std::vector<Span> wanted(plan.size());
        Span all = wanted.back() = {middle, 1};
        for (int value = plan.size(); value-- > 0;) {
            for (const Operand& operand : plan[value].operands) {
                wanted[operand.value] =
                    hull(wanted[operand.value],
                         (operand.unstacked(plan[value].runs_across_planes).*axis).wanted(wanted[value], 0));
            }
            all = plan[value].is<Input>() ? hull(all, wanted[value]) : all;
        }
        return std::max(middle - all.first, all.end() - 1 - middle);
    };
    return {page, std::array{reach_along(&Operand::z), reach_along(&Operand::y), reach_along(&Operand::x)}};
}

/// For each output: its sides, its type, and whether it has the size of `in`, whatever that is.
std::vector<std::tuple<Sides, SampleType, bool>> results_of(const Pipeline& pipeline, const Request& request) {
    const Plan plan =
        Recipe::of(pipeline)
            .plan({request.input, request.options.type, request.options.view, request.meaning, request.further})
            .plan;
    std::vector<std::tuple<Sides, SampleType, bool>> all;
    for (const int value : plan.outputs()) {
        const Step& step = plan[value];
        all.emplace_back(sides_of(step.shape, step.depth), step.shape.type, step.size_rule == plan[0].size_rule);
    }
    return all;
}

/// As `RecipeSource` has these three, and with all outputs.
Pipeline varied(const Pipeline& pipeline, const std::map<std::string, double>& params,
                const std::vector<std::string>& given, const std::vector<int>& gradients) {
    RecipeSource source = Recipe::of(pipeline).source;
    source.params = params;
    source.given = given;
    source.gradients = gradients;
    source.output = RecipeSource::all_outputs;
    Recipe recipe = Recipe::read(source);
    recipe.jit = Recipe::of(pipeline).jit;
    return recipe.pipeline();
}

/// By name: whether the plan depends on its value, and its range.
auto params_of(const Pipeline& pipeline) {
    std::map<std::string, std::pair<bool, std::optional<std::pair<double, double>>>> all;
    if (const auto& program = Recipe::of(pipeline).program) {
        for (const program::Param& param : program->params) {
            all[param.name] = {param.is_fixed, param.range};
        }
    }
    return all;
}

/// For each output, whether the backward pass takes its gradient.
std::vector<bool> takes_gradients(const Pipeline& pipeline) {
    const auto& program = Recipe::of(pipeline).program;
    std::vector<bool> all(program ? program->outputs.size() : 1, true);
    for (std::size_t index = 0; program && index < all.size(); ++index) {
        all[index] = program->outputs[index].has_gradient();
    }
    return all;
}

SampleType sample_type_of(nb::dlpack::dtype dtype) {
    for (std::size_t index = 0; index < names<SampleType>.size(); ++index) {
        const auto type = static_cast<SampleType>(index);
        if (with_sample_type(type, []<typename Sample>(Sample) { return nb::dtype<Sample>(); }) == dtype) {
            return type;
        }
    }
    throw nb::type_error("no pipeline has samples of this type");
}

template <typename Array>
ArrayView view_of(const Array& array, const std::string& axes) {
    ArrayView view{const_cast<void*>(array.data()), sample_type_of(array.dtype()), axes};
    for (std::size_t axis = 0; axis < array.ndim(); ++axis) {
        view.lengths.push_back(static_cast<int>(std::min<std::size_t>(array.shape(axis), INT_MAX)));
        view.strides.push_back(array.stride(axis) * static_cast<std::ptrdiff_t>(array.itemsize()));
    }
    return view;
}

/// The bytes of an array in C order, which cost less to get at than its description.
class PackedArray {
public:
    PackedArray(nb::handle array, int flags) {
        if (PyObject_GetBuffer(array.ptr(), &buffer_, flags) != 0) {
            PyErr_Clear();
            buffer_ = {};
        }
    }
    PackedArray(const PackedArray&) = delete;
    PackedArray& operator=(const PackedArray&) = delete;
    ~PackedArray() { PyBuffer_Release(&buffer_); }

    /// None unless the array is packed and made of whole pages.
    [[nodiscard]] std::optional<ArrayView> pages(const Shape& shape, std::optional<int> depth) const {
        const auto page = static_cast<std::ptrdiff_t>(bytes_of(shape) * depth.value_or(1));
        if (buffer_.len == 0 || buffer_.len % page != 0 || buffer_.len / page > INT_MAX) {
            return std::nullopt;
        }
        const auto count = static_cast<int>(buffer_.len / page);
        return ArrayView{buffer_.buf,
                         shape.type,
                         depth ? "nzyxc" : "nnyxc",
                         {count, depth.value_or(1), shape.height, shape.width, shape.channels}};
    }

    /// None unless the array is packed, aligned and one page.
    [[nodiscard]] std::optional<ImageView> image(const Shape& shape) const {
        const bool fits = std::cmp_equal(buffer_.len, bytes_of(shape)) &&
                          reinterpret_cast<std::uintptr_t>(buffer_.buf) % sample_bytes(shape.type) == 0;
        return fits ? std::optional(ImageView{buffer_.buf, shape}) : std::nullopt;
    }

private:
    Py_buffer buffer_{};
};

/// Returns the backend that ran.
std::string_view run(const StackFilter& stack, const std::vector<InputArray>& inputs,
                     const std::vector<std::string>& input_axes, const OutputArray& output,
                     const std::string& output_axes) {
    std::vector<ConstArrayView> from;
    std::ranges::transform(inputs, input_axes, std::back_inserter(from), view_of<InputArray>);
    const ArrayView to = view_of(output, output_axes);
    return name_of(made_without_gil([&] { return stack.filter.run_with(from, to).backend; }));
}

void run_all(const StackFilter& stack, const std::vector<InputArray>& inputs,
             const std::vector<std::string>& input_axes, const std::vector<OutputArray>& outputs,
             const std::vector<std::string>& output_axes) {
    std::vector<ConstArrayView> from;
    std::vector<ArrayView> to;
    std::ranges::transform(inputs, input_axes, std::back_inserter(from), view_of<InputArray>);
    std::ranges::transform(outputs, output_axes, std::back_inserter(to), view_of<OutputArray>);
    without_gil([&] { stack.filter.run_all(from, to); });
}

/// The short way for the usual call. Returns false, having done nothing, unless both arrays are packed.
bool run_packed(const StackFilter& stack, nb::handle input, nb::handle output) {
    const PackedArray source(input, PyBUF_SIMPLE), target(output, PyBUF_WRITABLE);
    if (const std::array images = {source.image(stack.input), target.image(stack.filter.output_shape())};
        images[0] && images[1] && !stack.depth) {
        without_gil([&] { stack.filter.run(images[0].value(), images[1].value()); });
        return true;
    }
    const std::optional<ArrayView> from = source.pages(stack.input, stack.depth);
    const std::optional<ArrayView> to =
        target.pages(stack.filter.output_shape(), stack.depth ? stack.filter.output_meaning().depth : std::nullopt);
    if (from && to) {
        without_gil([&] { stack.filter.run_array(*from, *to); });
    }
    return from && to;
}

}  // namespace

Options with_device(Options options, const std::optional<std::string>& device) {
    if (device) {
        require(is_gpu(options.backend) || options.backend == Backend::automatic,
                "a device needs backend='opencl' or 'cuda'");
        options.backend = options.backend == Backend::cuda ? Backend::cuda : Backend::opencl;
        options.device = options.backend == Backend::cuda ? Device::open_cuda(*device) : Device::open(*device);
    }
    return options;
}

void bind_pipelines(nb::module_& module) {
    nb::class_<Request>(module, "Request")
        .def(nb::init<const std::vector<Page>&, SampleType, std::string_view, std::optional<std::int64_t>>());
    nb::class_<StackFilter>(module, "StackFilter")
        .def_prop_ro("output_shape",
                     [](const StackFilter& stack) {
                         return sides_of(stack.filter.output_shape(), stack.filter.output_meaning().depth);
                     })
        .def_prop_ro("output_type", [](const StackFilter& stack) { return stack.filter.output_shape().type; })
        .def_prop_ro(
            "output_shapes",
            [](const StackFilter& stack) {
                std::vector<Sides> all;
                std::ranges::transform(
                    stack.filter.output_shapes(), stack.filter.output_meanings(), std::back_inserter(all),
                    [](const Shape& shape, const OutputMeaning& meaning) { return sides_of(shape, meaning.depth); });
                return all;
            })
        .def("describe", [](const StackFilter& stack) { return stack.filter.describe(); })
        .def("run", run, nb::arg().noconvert(), nb::arg(), nb::arg().noconvert(), nb::arg())
        .def("run_all", run_all, nb::arg().noconvert(), nb::arg(), nb::arg().noconvert(), nb::arg())
        .def("run_packed", run_packed);
    nb::class_<Pipeline>(module, "Pipeline")
        .def("__init__", make_pipeline)
        .def("reads_input", &Pipeline::reads_input)
        .def("further_images", &Pipeline::further_images)
        .def("needs_size", [](const Pipeline& pipeline) { return Recipe::of(pipeline).needs_size(); })
        .def("outputs", &Pipeline::outputs)
        .def("with_output", &Pipeline::with_output)
        .def("with_all_outputs", &Pipeline::with_all_outputs)
        .def("default_type",
             [](const Pipeline& pipeline, const std::vector<SampleType>& types) {
                 PlanRequest request{.input = {.type = types.at(0)}};
                 for (const SampleType type : std::span(types).subspan(1)) {
                     request.further.push_back({{.type = type}});
                 }
                 return Recipe::of(pipeline).default_type(request);
             })
        .def("takes_indices",
             [](const Pipeline& pipeline) {
                 return Recipe::of(pipeline).takes_indices() || Recipe::of(pipeline).moves_samples();
             })
        .def("ignores_last_channel",
             [](const Pipeline& pipeline, const Request& request) {
                 return Recipe::of(pipeline).ignores_last_channel(request.input, request.meaning);
             })
        .def("only_selects", only_selects)
        .def("treats_channels_alike",
             [](const Pipeline& pipeline) { return Recipe::of(pipeline).treats_channels_alike(); })
        .def("params", params_of)
        .def("takes_gradients", takes_gradients)
        .def("varied", varied)
        .def("results", results_of)
        .def("plan", plan)
        .def("opencl", opencl)
        .def("outline", outline);
}

}  // namespace halation::python
