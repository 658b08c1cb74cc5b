// Each expression is drawn together with a function that evaluates it. Comparisons and `floor` turn the smallest
// rounding into a jump, so no one tolerance would serve: every value carries a bound on its error instead.
#include "program/random_program.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <numeric>

#include "core/backends.h"
#include "core/names.h"
#include "core/views.h"
#include "program/sampling.h"

namespace halation::testing {
namespace {

struct Bounded {
    double value = 0;
    double error = 0;
};

/// A few units in the last place of an f32.
Bounded inexact(double value, double error) {
    return {value, error + 5e-7 * std::abs(value)};
}

Bounded plus(Bounded a, Bounded b) {
    return {a.value + b.value, a.error + b.error + 2e-7 * (std::abs(a.value) + std::abs(b.value))};
}

Bounded minus(Bounded a, Bounded b) {
    return plus(a, {-b.value, b.error});
}

Bounded times(Bounded a, Bounded b) {
    return inexact(a.value * b.value, a.error * std::abs(b.value) + b.error * (std::abs(a.value) + a.error));
}

Bounded lesser(Bounded a, Bounded b) {
    return {std::min(a.value, b.value), std::max(a.error, b.error)};
}

Bounded greater(Bounded a, Bounded b) {
    return {std::max(a.value, b.value), std::max(a.error, b.error)};
}

Bounded is_less(Bounded a, Bounded b) {
    return {a.value < b.value ? 1.0 : 0.0, std::abs(a.value - b.value) < a.error + b.error ? 1.0 : 0.0};
}

/// For a curve whose slope is at most 1.
Bounded gentle(double value, double error) {
    return inexact(value, 1.000001 * error + 1e-6);
}

Bounded floor_of(Bounded a) {
    return {std::floor(a.value), std::floor(a.value + a.error) - std::floor(a.value - a.error)};
}

struct Operation {
    std::string_view pattern;
    Bounded (*apply)(Bounded, Bounded);
};

/// None makes its result much larger than its arguments, or leaves its domain.
constexpr auto operations = std::to_array<Operation>(
    {{"({} + {})", plus},
     {"({} - {})", minus},
     {"(sin({}) * {})", [](Bounded a, Bounded b) { return times(gentle(std::sin(a.value), a.error), b); }},
     {"({} * {} / 64)", [](Bounded a, Bounded b) { return times(times(a, b), {1.0 / 64}); }},
     {"({} / (1 + {}^2))", [](Bounded a, Bounded b) { return times(a, gentle(1 / (1 + b.value * b.value), b.error)); }},
     {"({} * exp(-abs({})))",
      [](Bounded a, Bounded b) { return times(a, gentle(std::exp(-std::abs(b.value)), b.error)); }},
     {"(log(1 + abs({})) - sqrt(1 + abs({})))",
      [](Bounded a, Bounded b) {
          return minus(gentle(std::log1p(std::abs(a.value)), a.error),
                       gentle(std::sqrt(1 + std::abs(b.value)), b.error));
      }},
     {"hypot({}, {})", [](Bounded a, Bounded b) { return gentle(std::hypot(a.value, b.value), a.error + b.error); }},
     {"atan2({}, 1 + abs({}))",
      [](Bounded a, Bounded b) { return gentle(std::atan2(a.value, 1 + std::abs(b.value)), a.error + b.error); }},
     {"min({}, {})", lesser},
     {"max({}, {})", greater},
     {"(({} < 0.37) + {})",
      [](Bounded a, Bounded b) {
          return plus(is_less(a, {0.37, 1e-7}), b);
      }},
     {"select(not {} >= 2.71, {}, -1)",
      [](Bounded a, Bounded b) {
          const Bounded test = is_less(a, {2.71, 1e-6});
          return Bounded{test.value != 0 ? b.value : -1, b.error + test.error * std::abs(b.value + 1)};
      }},
     {"(floor({} + 0.123) - {})", [](Bounded a, Bounded b) { return minus(floor_of(plus(a, {0.123})), b); }},
     {"(ceil({} + 0.123) + {})", [](Bounded a, Bounded b) { return minus(b, floor_of(minus({-0.123}, a))); }},
     {"(({} + 0.123) // 3 + {})",
      [](Bounded a, Bounded b) { return plus(floor_of(times(plus(a, {0.123}), {1.0 / 3})), b); }},
     {"(({} + 0.123) % -7 + {})",
      [](Bounded a, Bounded b) {
          const Bounded sum = plus(a, {0.123});
          return plus(plus(sum, times(floor_of(times(sum, {-1.0 / 7})), {7})), b);
      }},
     {"(sign({} - 0.37) * {})",
      [](Bounded a, Bounded b) { return times(minus({1}, times({2}, is_less(a, {0.37, 1e-7}))), b); }},
     {"(tanh({}) * {})", [](Bounded a, Bounded b) { return times(gentle(std::tanh(a.value), a.error), b); }},
     {"(tan(sin({}) / 2) + log2(2 + abs({})))",
      [](Bounded a, Bounded b) {
          return plus(gentle(std::tan(std::sin(a.value) / 2), a.error), gentle(std::log2(2 + std::abs(b.value)), b.error));
      }},
     {"apart({}, {})", [](Bounded a, Bounded b) { return minus(greater(a, b), lesser(a, b)); }}});

struct NamedImage {
    std::string name;
    Samples values, errors;
};

/// Without their signs, the weights of any interpolation sum to less than 2.
Bounded bounded_read(const NamedImage& image, double x, double y, int channel, const ReadRule& rule) {
    const double value = read_at(image.values, x, y, channel, rule);
    const ReadRule of_errors{rule.border, 1, 0};
    if (rule.taps == 1 || (is_whole(x) && is_whole(y))) {
        return {value, read_at(image.errors, x, y, channel, of_errors)};
    }
    double error = 0;
    for (int cell = 0; cell < rule.taps * rule.taps; ++cell) {
        const int dx = cell % rule.taps + 1 - rule.taps / 2, dy = cell / rule.taps + 1 - rule.taps / 2;
        const double column = std::floor(x) + dx, row = std::floor(y) + dy;
        error = std::max(error, read_at(image.errors, column, row, channel, of_errors) +
                                    1e-6 * std::abs(read_at(image.values, column, row, channel, rule)));
    }
    return {value, 2 * error};
}

/// Each is exact in f32. `level` is the mask's sample.
struct Address {
    std::string_view text;
    std::pair<double, double> (*at)(double x, double y, double level);
};
constexpr auto addresses = std::to_array<Address>(
    {{"x + 0.5, y - 1.25", [](double x, double y, double) { return std::pair(x + 0.5, y - 1.25); }},
     {"2 * x, 2 * y - 1", [](double x, double y, double) { return std::pair(2 * x, 2 * y - 1); }},
     {"x / 2, y // 3", [](double x, double y, double) { return std::pair(x / 2, std::floor(y / 3)); }},
     {"x - y / 4, x / 8 + y", [](double x, double y, double) { return std::pair(x - y / 4, x / 8 + y); }},
     {"mask, 0", [](double, double, double level) { return std::pair(level, 0.0); }},
     {"x + mask / 32, y + clamp(mask / 16 - 8, -3, 3)", [](double x, double y, double level) {
          return std::pair(x + level / 32, y + std::clamp(level / 16 - 8, -3.0, 3.0));
      }}});

/// `i` and `j` are the counters of the range that an expression stands in.
struct Place {
    int x, y, channel;
    int i = 0, j = 0;
};

struct Drawn {
    std::string text;
    int channels = 1;
    std::function<Bounded(Place)> at;
};

class Author {
public:
    Author(const std::string& salt, const ConstImageView& in, const ConstImageView& mask)
        : random_(salt), shape_(in.shape) {
        for (const auto& [name, view] : {std::pair("in", in), {"mask", mask}}) {
            const Samples values = samples_of(view);
            add({name, values, {values.width, values.height, values.channels}});
        }
    }

    RandomProgram write() {
        std::string text = "input mask\nparam gain = 0.75\ndef apart(a, b) = max(a, b) - min(a, b)\n";
        for (int left = random_.integer(2, 5); left > 0; --left) {
            if (random_.integer(0, 1) == 0) {
                rule_ = {static_cast<Border>(random_.integer(0, 4)), 1 << random_.integer(0, 2)};
                text += rule_.lines();
            }
            // Reading the latest image keeps every line alive.
            Drawn value = combined(read_of(images_.back(), false), expression(2, false));
            if (shape_.channels == 3 && random_.integer(0, 4) == 0) {
                value = stacked(value);
            }
            NamedImage image = evaluated(value);
            const std::string stage = random_.integer(0, 1) == 0 ? filter(image) : "";
            text += random_.integer(0, 4) == 0 ? loop(image, value.text + stage)
                                               : fmt::format("{} = {}{}\n", image.name, value.text, stage);
            add(std::move(image));
        }
        return {text, images_.back()->values, images_.back()->errors};
    }

private:
    using Shared = std::shared_ptr<const NamedImage>;

    void add(NamedImage image) { images_.push_back(std::make_shared<const NamedImage>(std::move(image))); }

    template <typename List>
    auto any_of(const List& list) {
        return list.at(random_.integer(0, static_cast<int>(list.size()) - 1));
    }

    [[nodiscard]] NamedImage evaluated(const Drawn& drawn) const {
        const Samples blank{shape_.width, shape_.height, drawn.channels};
        NamedImage image{fmt::format("part[{}]", images_.size()), blank, blank};
        for (int at = 0; at < std::ssize(blank.values); ++at) {
            const int pixel = at / drawn.channels;
            const Bounded sample = drawn.at({pixel % shape_.width, pixel / shape_.width, at % drawn.channels});
            image.values.values[at] = sample.value;
            image.errors.values[at] = sample.error;
        }
        return image;
    }

    /// Returns lines that give the image its first value, and then in each turn mix it with its neighbour.
    std::string loop(NamedImage& image, const std::string& first) {
        const int turns = any_of(std::array{1, 3, 66});
        const int width = shape_.width, channels = image.values.channels;
        for (int row = 0; row < turns * shape_.height * channels; ++row) {
            const int y = row / channels % shape_.height, channel = row % channels;
            const Bounded past_end = bounded_read(image, width, y, channel, rule_);
            double *value = &image.values.at(0, y, channel), *error = &image.errors.at(0, y, channel);
            for (int x = 0; x < width; ++x, value += channels, error += channels) {
                const Bounded sum =
                    plus({*value, *error}, x + 1 < width ? Bounded{value[channels], error[channels]} : past_end);
                *value = sum.value / 2;
                *error = sum.error / 2;
            }
        }
        return fmt::format("{0} = {1}\nfor turn = {2}..1\n{0} = ({0} + {0}(x + 1, y)) / 2\nend\n", image.name, first,
                           turns);
    }

    /// Returns the stage's text. Errors pass through a stage whose weights are at least as large, and none negative.
    std::string filter(NamedImage& image) {
        const std::string kernel = "convolve --normalize -k " + random_.kernel(random_.integer(1, 5), 3, 0.1, 1);
        const std::string box = fmt::format("blur --box {}", any_of(std::array{"3", "5x2", "15", "20x33"}));
        const std::string gaussian = fmt::format("blur --sigma 2 --radius {}", random_.integer(1, 9));
        const std::string scan = fmt::format("scan --decay 0.5 --along {}", any_of(std::array{"x", "y --reverse"}));
        const auto [stage, bound] = any_of(std::vector<std::pair<std::string, std::string>>{
            {kernel, kernel},
            {box, box},
            {gaussian, gaussian},
            {scan, scan},
            {"gradient --component y --per-channel", "convolve -k 1,2,1;1,2,1;1,2,1"}});
        const std::string border = fmt::format(" --border {}", names<Border>.at(random_.integer(0, 4)));
        double largest = 0;
        for (const double value : image.values.values) {
            largest = std::max(largest, std::abs(value));
        }
        for (double& error : image.errors.values) {
            error += 2e-6 * largest;
        }
        image.values = reference(stage + border, image_of(image.values, SampleType::f64).view());
        image.errors = reference(bound + border, image_of(image.errors, SampleType::f64).view());
        return " | " + stage + border;
    }

    Drawn read_of(const Shared& image, bool is_in_range) {
        const int reach = is_in_range ? 0 : any_of(std::array{0, 0, 1, 3, 40});
        const int dx = random_.integer(-reach, reach), dy = random_.integer(-reach, reach);
        const int own = image->values.channels;
        const int picked = random_.integer(0, 3) == 0 ? random_.integer(0, own - 1) : -1;
        const std::optional<Address> other =
            random_.integer(0, is_in_range ? 7 : 3) == 0 ? std::optional(any_of(addresses)) : std::nullopt;
        const std::string address = other ? std::string(other->text) : fmt::format("x {:+}, y {:+}", dx, dy);
        const std::size_t comma = address.find(',');
        const std::string moved = address.substr(0, comma) + " + i" + address.substr(comma) + " + j";
        return {fmt::format("{}({}{})", image->name, is_in_range ? moved : address,
                            picked < 0 ? "" : fmt::format(", {}", picked)),
                picked < 0 ? own : 1, [=, rule = rule_, mask = images_[1]](Place place) {
                    const auto [x, y] = other ? other->at(place.x, place.y, mask->values.at(place.x, place.y, 0))
                                              : std::pair<double, double>(place.x + dx, place.y + dy);
                    return bounded_read(*image, x + place.i, y + place.j, picked < 0 ? place.channel % own : picked,
                                        rule);
                }};
    }

    /// No total of single samples is further off than the worst of them.
    Drawn total_of(const Shared& image) {
        const int channels = image->values.channels;
        const int kind = random_.integer(0, 3);
        std::vector<Bounded> totals;
        for (int channel = 0; channel < channels; ++channel) {
            std::vector<double> values;
            double error = 0;
            for (std::size_t at = channel; at < image->values.values.size(); at += channels) {
                values.push_back(image->values.values[at]);
                error = std::max(error, image->errors.values[at]);
            }
            std::ranges::sort(values);
            const double mean = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
            totals.push_back(inexact(
                std::array{mean, values.front(), values.back(), values[values.size() / 4]}.at(kind), error + 1e-12));
        }
        return {fmt::format("{}({}{})", std::array{"mean", "minimum", "maximum", "percentile"}.at(kind), image->name,
                            kind == 3 ? ", 25" : ""),
                channels, [=](Place place) { return totals.at(place.channel % channels); }};
    }

    Drawn number(bool is_in_range) {
        const double literal = random_.integer(-40, 40) / 4.0, height = shape_.height;
        return any_of(std::vector<Drawn>{
            {fmt::format("({})", literal), 1, [=](Place) { return Bounded{literal}; }},
            {"gain", 1, [](Place) { return Bounded{0.75}; }},
            {is_in_range ? "(i)" : "x", 1, [=](Place at) { return Bounded{1.0 * (is_in_range ? at.i : at.x)}; }},
            {"(y / height)", 1, [=](Place at) { return inexact(at.y / height, 0); }}});
    }

    Drawn combined(const Drawn& a, const Drawn& b) {
        const Operation operation = any_of(operations);
        return {fmt::format(fmt::runtime(operation.pattern), a.text, b.text), std::max(a.channels, b.channels),
                [=](Place place) { return operation.apply(a.at(place), b.at(place)); }};
    }

    Drawn over_ranges() {
        const int left = random_.integer(-3, 0), top = random_.integer(-3, 0);
        const int right = left + random_.integer(0, 4), bottom = top + random_.integer(0, 4);
        // A plain sum of many cells becomes a step of its own.
        const bool is_plain = random_.integer(0, 1) == 0;
        const Drawn read = read_of(any_of(images_), true);
        const Drawn body = is_plain ? read : combined(read, expression(0, true));
        const Operation join =
            any_of(std::to_array<Operation>({{"sum", plus}, {"sum", plus}, {"minimum", lesser}, {"maximum", greater}}));
        return {fmt::format("{}(i = {}..{}, j = {}..{}, {})", join.pattern, left, right, top, bottom, body.text),
                body.channels, [=](Place place) {
                    std::optional<Bounded> result;
                    for (place.j = top; place.j <= bottom; ++place.j) {
                        for (place.i = left; place.i <= right; ++place.i) {
                            result = result ? join.apply(*result, body.at(place)) : body.at(place);
                        }
                    }
                    return result.value_or(Bounded{});
                }};
    }

    Drawn expression(int depth, bool is_in_range) {
        const int choice = random_.integer(0, depth == 0 ? 2 : 6);
        if (!is_in_range && random_.integer(0, 24) == 0) {
            return total_of(any_of(images_));
        }
        if (choice <= 3) {
            return choice == 0   ? number(is_in_range)
                   : choice == 3 ? over_ranges()
                                 : read_of(any_of(images_), is_in_range);
        }
        const Drawn first = expression(depth - 1, is_in_range);
        return combined(first, expression(depth - 1, is_in_range));
    }

    /// Makes three channels of a value that has one.
    Drawn stacked(const Drawn& value) {
        if (value.channels != 1) {
            return value;
        }
        const std::array parts = {read_of(images_[1], false), value, number(false)};
        return {fmt::format("stack({}, {}, {})", parts[0].text, parts[1].text, parts[2].text), 3,
                [=](Place place) { return parts.at(place.channel).at(place); }};
    }

    Random random_;
    Shape shape_;
    ReadRule rule_;
    std::vector<Shared> images_;
};

::testing::AssertionResult is_within_bounds(const Samples& actual, const RandomProgram& program) {
    for (std::size_t at = 0; at < actual.values.size(); ++at) {
        const double truth = program.truth.values.at(at), allowed = program.allowed_errors.values[at];
        if (!(std::abs(actual.values[at] - truth) <= allowed + 1e-30)) {
            const std::size_t pixel = at / actual.channels;
            return ::testing::AssertionFailure()
                   << fmt::format("({}, {}) channel {} is {}, not within {} of {}", pixel % actual.width,
                                  pixel / actual.width, at % actual.channels, actual.values[at], allowed, truth);
        }
    }
    return ::testing::AssertionSuccess();
}

/// Each band gets only the rows that it asks for, between guard pages.
Samples run_in_bands(const Filter& filter, std::span<const ConstImageView> inputs, Random& random) {
    Image output(filter.output_shape());
    for (Rows band; band.end() < output.shape().height;) {
        band = {band.end(), std::min(random.integer(1, 50), output.shape().height - band.end())};
        const Rows needed = filter.input_rows(band);
        const ConstImageView in = rows_of(inputs[0], needed), mask = rows_of(inputs[1], needed);
        const GuardedImage in_copy(in.shape, random), mask_copy(mask.shape, random);
        copy_rows(in, in_copy.view());
        copy_rows(mask, mask_copy.view());
        filter.run_band_with(std::array<ConstImageView, 2>{in_copy.view(), mask_copy.view()}, needed.first,
                             rows_of(output.view(), band), band.first);
    }
    return samples_of(output.view());
}

}  // namespace

RandomProgram draw_program(const std::string& salt, const ConstImageView& in, const ConstImageView& mask) {
    return Author(salt, in, mask).write();
}

void expect_random_program_is_right(const std::string& salt, Backend backend, bool jit) {
    using enum SampleType;
    Random random(salt + " images");
    const int channels = 1 + 2 * random.integer(0, 1);
    const SampleType type = std::array{u8, u8, f32}.at(random.integer(0, 2));
    for (const auto& [width, height] : {std::pair(random.integer(1, 3), random.integer(1, 3)),
                                        {random.integer(20, 70), 150},
                                        {1100 / channels, random.integer(4, 12)}}) {
        const GuardedImage in({width, height, channels, type}, random), mask({width, height}, random);
        fill(in.view(), random);
        fill(mask.view(), random);
        const RandomProgram program = draw_program(salt, in.view(), mask.view());
        SCOPED_TRACE(fmt::format("{} on {}:\n{}", name_of(backend), describe(in.view().shape), program.text));
        const Filter filter =
            Pipeline(program.text, {.jit = jit})
                .plan(in.view().shape, {.backend = backend}, {}, std::array{FurtherImage{mask.view().shape}});
        ASSERT_EQ(filter.output_shape(), (Shape{width, height, program.truth.channels, f32}));

        const std::array<ConstImageView, 2> inputs = {in.view(), mask.view()};
        const GuardedImage output(filter.output_shape(), random);
        const Report report = filter.run_with(inputs, output.view());
        EXPECT_EQ(report.backend, backend);
        EXPECT_EQ(report.download_ms + report.kernel_ms > 0, is_gpu(backend));
        EXPECT_EQ(filter.describe().find("[fused") != std::string::npos, jit) << filter.describe();
        ASSERT_TRUE(is_within_bounds(samples_of(output.view()), program));
        ASSERT_TRUE(is_within_bounds(run_in_bands(filter, inputs, random), program)) << "in bands";
    }
}

}  // namespace halation::testing
