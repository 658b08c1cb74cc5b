#include "support/backward.h"

#include "stages/recipe.h"

namespace halation::testing {
namespace {

Samples result_of(const Filter& filter, const std::vector<ConstImageView>& inputs, Backend backend) {
    Image output(filter.output_shape());
    EXPECT_EQ(filter.run_with(inputs, output.view()).backend, backend);
    return samples_of(output.view());
}

}  // namespace

Filter BackwardCase::plan(const Shape& input, const Options& options, bool is_backward) const {
    const InputMeaning data{LastChannel::data};
    RecipeSource source{.text = text, .given = {"s"}};
    std::vector<FurtherImage> further = {{{1, 1, 1, type}}};
    if (is_backward) {
        further.push_back({plan(input, {}, false).output_shape(), data});
        source.gradients = {0};
    }
    return Recipe::read(source).pipeline().plan(input, options, data, further);
}

Samples BackwardCase::run(const Image& input, double s, const Options& options) const {
    const Image param = image_of({1, 1, 1, {s}}, type);
    return result_of(plan(input.shape(), options, false), {input.view(), param.view()}, options.backend);
}

Samples BackwardCase::run(const Image& input, double s, const Image& gradient, const Options& options) const {
    const Image param = image_of({1, 1, 1, {s}}, type);
    return result_of(plan(input.shape(), options), {input.view(), param.view(), gradient.view()}, options.backend);
}

std::vector<BackwardCase> backward_cases() {
    const auto blur_up_to = [](const std::string& most) {
        return "param s = 1 within 0.." + most + "\nout = in | blur --sigma $s --border clamp";
    };
    return {
        {blur_up_to("1.5"), SampleType::f32}, {blur_up_to("12"), SampleType::f32}, {blur_up_to("2"), SampleType::f64}};
}

}  // namespace halation::testing
