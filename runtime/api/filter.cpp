#include "halation/filter.h"

#include <fmt/format.h>

#include <cstdint>
#include <functional>
#include <utility>

#include "api/filter_state.h"
#include "core/backends.h"
#include "core/stopwatch.h"
#include "core/views.h"
#include "core/words.h"
#include "cuda/driver.h"
#include "dispatch/calls.h"
#include "filters/flags.h"
#include "gpu/gpu_runner.h"
#include "halation/pipeline.h"

namespace halation {
namespace {

void check_rows(Rows rows, int height, std::string_view what) {
    if (rows.first < 0 || rows.count < 1 || rows.first > height - rows.count) {
        throw Error(Error::Kind::usage, fmt::format("{} rows from row {} are not within the {} rows of the {}",
                                                    rows.count, rows.first, height, what));
    }
}

Shape with_height(Shape shape, int height) {
    shape.height = height;
    return shape;
}

Device device_for(const Options& options) {
    if (!options.device) {
        return options.backend == Backend::cuda ? Device::open_cuda() : Device::open();
    }
    const Backend own = gpu::Access::context(*options.device)->backend();
    require(own == options.backend,
            fmt::format("the device is for the backend {}, not for {}", name_of(own), name_of(options.backend)));
    return *options.device;
}

bool overlap(const ConstImageView& a, const ConstImageView& b) {
    const auto span = [](const ConstImageView& view) {
        const auto top = reinterpret_cast<std::uintptr_t>(view.data);
        const auto bottom = reinterpret_cast<std::uintptr_t>(row_of(view, view.shape.height - 1));
        return std::pair(std::min(top, bottom), std::max(top, bottom) + view.shape.row_bytes());
    };
    return span(a).first < span(b).second && span(b).first < span(a).second;
}

}  // namespace

void Filter::State::for_each_read(std::size_t given, const std::function<void(int, const std::string&)>& work) const {
    if (!plan.reads_input()) {
        return;
    }
    if (std::cmp_not_equal(given, plan.input_count())) {
        throw Error(Error::Kind::usage,
                    fmt::format("this filter takes {} input images, not {}", plan.input_count(), given));
    }
    const std::vector<int> readers = plan.last_readers();
    for (int input = 0; input < plan.input_count(); ++input) {
        if (readers[input] != 0) {
            work(input, input == 0 ? "input" : fmt::format("further image {}", input));
        }
    }
}

void Filter::State::check_takes_images() const {
    require(!meaning.depth, "this filter was planned for volumes; give it one with run_array or run_slab");
    require(further_meanings.empty(), "this filter has several outputs; run it with run_all");
}

Filter Filter::State::make(Plan plan, const OutputMeaning& meaning, const Options& options,
                           const std::function<Calls(const Plan&, Backend)>& calls_for,
                           std::vector<OutputMeaning> further_meanings) {
    const Backend backend = resolve(options.backend);
    // Both kinds of GPU run the kernels that were made for OpenCL.
    Calls calls = calls_for(plan, is_gpu(backend) ? Backend::opencl : backend);
    std::unique_ptr<Runner> runner = is_gpu(backend) ? gpu::make_runner(std::move(calls), device_for(options))
                                                     : make_cpu_runner(std::move(calls), backend, options.threads);
    const bool takes_whole_image = plan.needs_whole_image();
    return Filter(
        std::make_shared<const State>(State{backend, options.threads, std::move(plan), meaning, takes_whole_image,
                                            std::move(runner), std::move(further_meanings)}));
}

Backend resolve(Backend backend) {
    if (backend == Backend::automatic) {
        return processor_runs(Backend::avx512) ? Backend::avx512
               : processor_runs(Backend::avx2) ? Backend::avx2
                                               : Backend::cpu;
    }
    if (!is_gpu(backend) && !processor_runs(backend)) {
        throw Error(Error::Kind::device,
                    fmt::format("--backend {}: this processor or its operating system lacks those instructions; use "
                                "--backend auto",
                                name_of(backend)));
    }
    return backend;
}

bool is_available(Backend backend) {
    return backend == Backend::opencl ? !Device::list().empty()
           : backend == Backend::cuda ? cuda::why_unavailable().empty()
                                      : processor_runs(backend);
}

Shape Filter::output_shape() const {
    return state_->plan.output_shape();
}

OutputMeaning Filter::output_meaning() const {
    return state_->meaning;
}

std::vector<Shape> Filter::output_shapes() const {
    std::vector<Shape> shapes;
    std::ranges::transform(state_->plan.outputs(), std::back_inserter(shapes),
                           [&](int value) { return state_->plan[value].shape; });
    return shapes;
}

std::vector<OutputMeaning> Filter::output_meanings() const {
    std::vector<OutputMeaning> meanings = state_->further_meanings;
    meanings.insert(meanings.begin(), state_->meaning);
    return meanings;
}

Backend Filter::backend() const {
    return state_->backend;
}

std::string Filter::describe() const {
    return state_->runner->describe();
}

Rows Filter::input_rows(Rows output_rows) const {
    const Plan& plan = state_->plan;
    check_rows(output_rows, output_shape().height, "output");
    if (plan.reads_input() && state_->takes_whole_image) {
        return {0, plan.input_shape().height};
    }
    const std::vector<Span> needed = plan.rows_needed(output_rows);
    Rows rows;
    for (const Span span : std::span(needed).first(plan.input_count())) {
        rows = hull(rows, span);
    }
    return rows;
}

int Filter::band_rows() const {
    return state_->takes_whole_image ? output_shape().height : state_->plan.band_rows();
}

Rows Filter::input_planes(Rows output_planes) const {
    const int depth = state_->plan.steps.back().depth;
    require(output_planes.first >= 0 && output_planes.count >= 1 && output_planes.first <= depth - output_planes.count,
            fmt::format("{} planes from plane {} are not within the output's {}", output_planes.count,
                        output_planes.first, depth));
    return state_->plan.planes_needed(output_planes).front();
}

int Filter::slab_planes() const {
    return state_->plan.slab_planes();
}

Report Filter::run(ConstImageView input, ImageView output) const {
    if (state_->is_plain) {
        check_view(input, state_->plan.input_shape(), "input");
        check_view(output, output_shape(), "output");
    }
    if (!state_->is_plain || overlap(input, output)) {
        return run_with(std::span(&input, 1), output);
    }
    const Stopwatch stopwatch;
    input.row_stride = stride_of(input);
    output.row_stride = stride_of(output);
    const halation_view whole = view_of(input);
    Report report = state_->runner->run(std::span(&whole, 1), std::array{view_of(output)});
    report.total_ms = stopwatch.milliseconds();
    return report;
}

Report Filter::run_with(std::span<const ConstImageView> inputs, ImageView output) const {
    state_->for_each_read(inputs.size(), [&](int input, const std::string& name) {
        check_view(inputs[input], state_->plan[input].shape, name);
    });
    check_view(output, output_shape(), "output");
    return run_band_with(inputs, 0, output, 0);
}

Report Filter::run_band(ConstImageView input, int input_top, ImageView output, int output_top) const {
    return run_band_with(std::span(&input, 1), input_top, output, output_top);
}

Report Filter::run_band_with(std::span<const ConstImageView> inputs, int input_top, ImageView output,
                             int output_top) const {
    const Stopwatch stopwatch;
    const Plan& plan = state_->plan;
    state_->check_takes_images();
    const Rows band{output_top, output.shape.height};
    const Rows common = input_rows(band);
    check_view(output, with_height(output_shape(), band.count), "output");
    output.row_stride = stride_of(output);

    std::vector<Image> copies;
    std::vector<halation_view> bands(plan.input_count());
    state_->for_each_read(inputs.size(), [&](int index, const std::string& name) {
        const Shape& shape = plan[index].shape;
        const Rows needed = state_->takes_whole_image ? Rows{0, shape.height} : common;
        ConstImageView input = inputs[index];
        check_rows({input_top, input.shape.height}, shape.height, name);
        check_view(input, with_height(shape, input.shape.height), name);
        check_rows({needed.first - input_top, needed.count}, input.shape.height, "input band; ask input_rows()");
        input = rows_of(input, {needed.first - input_top, needed.count});
        if (overlap(input, output)) {
            copy_rows(input, copies.emplace_back(input.shape).view());
            input = copies.back().view();
        }
        bands[index] = view_of(input, needed.first);
    });

    Report report;
    if (state_->takes_whole_image && band.count < output_shape().height) {
        Image whole(output_shape());
        report = state_->runner->run(bands, std::array{view_of(whole.view())});
        copy_rows(rows_of(whole.view(), band), output);
    } else {
        report = state_->runner->run(bands, std::array{view_of(output, output_top)});
    }
    report.total_ms = stopwatch.milliseconds();
    return report;
}

Report Filter::run(const DeviceImage& input, DeviceImage& output) const {
    const DeviceImage* const only = &input;
    return run_with(std::span(&only, 1), output);
}

Report Filter::run_with(std::span<const DeviceImage* const> inputs, DeviceImage& output) const {
    const Stopwatch stopwatch;
    state_->check_takes_images();
    require(std::ranges::count(inputs, nullptr) == 0, "a device image is null");
    state_->for_each_read(inputs.size(), [&](int input, const std::string& name) {
        check_same_shape(inputs[input]->shape(), state_->plan[input].shape, name);
    });
    check_same_shape(output.shape(), output_shape(), "output");
    Report report = state_->runner->run(inputs, output);
    report.total_ms = stopwatch.milliseconds();
    return report;
}

}  // namespace halation
