#include "halation/filter.h"

#include <fmt/format.h>

#include <array>
#include <cstdint>

#include "api/runners.h"
#include "core/stopwatch.h"
#include "core/views.h"
#include "cpu/cpu_runner.h"
#include "halation/error.h"
#include "stages/recipe.h"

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

bool overlap(const ConstImageView& a, const ConstImageView& b) {
    const auto span = [](const ConstImageView& view) {
        const auto top = reinterpret_cast<std::uintptr_t>(view.data);
        const auto bottom = reinterpret_cast<std::uintptr_t>(row_of(view, view.shape.height - 1));
        return std::pair(std::min(top, bottom), std::max(top, bottom) + view.shape.row_bytes());
    };
    return span(a).first < span(b).second && span(b).first < span(a).second;
}

}  // namespace

bool is_available(Backend backend) {
    return backend == Backend::opencl ? !Device::list().empty() : processor_runs(backend);
}

struct Filter::State {
    Shape input;
    Backend backend;
    Plan plan;
    OutputMeaning meaning;
    std::unique_ptr<Runner> runner;
};

Pipeline::Pipeline(std::string_view text, const KernelLoader& load_kernel)
    : Pipeline(Recipe::of(split_chain(text), load_kernel).pipeline()) {}

Pipeline::Pipeline(const Chain& chain) : Pipeline(Recipe::of(chain).pipeline()) {}

bool Pipeline::reads_input() const {
    return recipe_->reads_input();
}

SampleType Pipeline::default_type(SampleType input) const {
    return recipe_->default_type(input);
}

Filter Pipeline::plan(const Shape& input, const Options& options, const InputMeaning& meaning) const {
    require(options.threads >= 0, fmt::format("--threads must be 0 or more, not {}", options.threads));
    check_named("the backend", options.backend);
    Planned planned = recipe_->plan({input, options.type, options.view, meaning});
    const Backend backend = resolve(options.backend);
    std::unique_ptr<Runner> runner = make_runner(planned.plan, options);
    return Filter(std::make_shared<const Filter::State>(
        Filter::State{input, backend, std::move(planned.plan), planned.meaning, std::move(runner)}));
}

Filter::Filter(const Chain& chain, const Shape& input, const Options& options)
    : Filter(Pipeline(chain).plan(input, options)) {}

Shape Filter::output_shape() const {
    return state_->plan.output_shape();
}

OutputMeaning Filter::output_meaning() const {
    return state_->meaning;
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
    return plan.reads_input() && plan.needs_whole_image() ? Rows{0, state_->input.height}
                                                          : plan.rows_needed(output_rows).front().y;
}

int Filter::band_rows() const {
    return state_->plan.needs_whole_image() ? output_shape().height : state_->plan.band_rows();
}

Report Filter::run(ConstImageView input, ImageView output) const {
    if (state_->plan.reads_input()) {
        check_view(input, state_->input, "input");
    }
    check_view(output, output_shape(), "output");
    return run_band(input, 0, output, 0);
}

Report Filter::run_band(ConstImageView input, int input_top, ImageView output, int output_top) const {
    const Stopwatch stopwatch;
    const Plan& plan = state_->plan;
    const Rows band{output_top, output.shape.height};
    const Rows needed = input_rows(band);
    check_view(output, with_height(output_shape(), band.count), "output");
    output.row_stride = stride_of(output);

    Image input_copy;
    if (plan.reads_input()) {
        check_rows({input_top, input.shape.height}, state_->input.height, "input");
        check_view(input, with_height(state_->input, input.shape.height), "input");
        check_rows({needed.first - input_top, needed.count}, input.shape.height, "input band; ask input_rows()");
        input = rows_of(input, {needed.first - input_top, needed.count});
        if (overlap(input, output)) {
            input_copy = Image(input.shape);
            copy_rows(input, input_copy.view());
            input = input_copy.view();
        }
    }

    const std::array inputs = {Band{input, needed.first}};
    Report report;
    if (plan.needs_whole_image() && band.count < output_shape().height) {
        Image whole(output_shape());
        report = state_->runner->run(inputs, whole.view(), 0);
        copy_rows(rows_of(whole.view(), band), output);
    } else {
        report = state_->runner->run(inputs, output, output_top);
    }
    report.total_ms = stopwatch.milliseconds();
    return report;
}

Report Filter::run(const DeviceImage& input, DeviceImage& output) const {
    const Stopwatch stopwatch;
    if (state_->plan.reads_input()) {
        check_same_shape(input.shape(), state_->input, "input");
    }
    check_same_shape(output.shape(), output_shape(), "output");
    Report report = state_->runner->run(input, output);
    report.total_ms = stopwatch.milliseconds();
    return report;
}

Report apply_chain(const Chain& chain, ConstImageView input, ImageView output, const Options& options) {
    Options typed = options;
    typed.type = options.type.value_or(output.shape.type);
    return Filter(chain, input.shape, typed).run(input, output);
}

Image apply_chain(const Chain& chain, ConstImageView input, const Options& options) {
    const Filter filter(chain, input.shape, options);
    Image output(filter.output_shape());
    filter.run(input, output.view());
    return output;
}

}  // namespace halation
