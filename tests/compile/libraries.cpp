#include "compile/libraries.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstring>
#include <map>

#include "core/names.h"
#include "core/types.h"
#include "stages/stage_syntax.h"

namespace halation::testing {
namespace {

/// Floats go in registers, so a function ignores those that it does not take.
template <typename... First>
using Filtering = int(First..., const void*, std::ptrdiff_t, void*, std::ptrdiff_t, int, int, float, float, float,
                      float);

void last_task_first(void* /*user*/, int count, void (*task)(void*, int), void* job) {
    while (count-- > 0) {
        task(job, count);
    }
}

}  // namespace

Library::Library(std::string name)
    : name_(std::move(name)), handle_(dlopen(std::filesystem::absolute("lib" + name_ + ".so").c_str(), RTLD_NOW)) {}

void* Library::address_of(const std::string& suffix) const {
    void* const address = handle_ != nullptr ? dlsym(handle_, (name_ + suffix).c_str()) : nullptr;
    if (address == nullptr) {
        throw std::runtime_error("there is no function " + name_ + suffix);
    }
    return address;
}

std::size_t Library::workspace_bytes(const Shape& input, int threads) const {
    return function<std::size_t(int, int, int)>("_workspace_bytes")(input.width, input.height, threads);
}

int Library::run_with(const halation_call& call, const ConstImageView& input, const ImageView& output,
                      std::vector<float> params) const {
    params.resize(4);
    return function<Filtering<const halation_call*>>("_with")(&call, input.data, input.row_stride, output.data,
                                                              output.row_stride, input.shape.width, input.shape.height,
                                                              params[0], params[1], params[2], params[3]);
}

int Library::run(const ConstImageView& input, const ImageView& output, std::vector<float> params,
                 const std::string& suffix) const {
    params.resize(4);
    return function<Filtering<>>(suffix)(input.data, input.row_stride, output.data, output.row_stride,
                                         input.shape.width, input.shape.height, params[0], params[1], params[2],
                                         params[3]);
}

std::vector<Case> some_cases(std::size_t count) {
    Random random;
    std::map<std::string, std::vector<Case>> by_filter;
    for (const Case& each : cases()) {
        by_filter[split_chain(each.chain(random)).back().name].push_back(each);
    }
    std::vector<Case> chosen;
    for (const auto& [filter, all] : by_filter) {
        const std::size_t taken =
            std::getenv("HALATION_COMPILE_ALL") != nullptr ? all.size() : std::min(all.size(), count);
        for (std::size_t index = 0; index < taken; ++index) {
            chosen.push_back(all[index * all.size() / taken]);
        }
    }
    return chosen;
}

Library WithLibraries::load(const std::string& text, const Shape& input, const Options& options) {
    const std::string name = fmt::format("filter{}", ++count_);
    save(name + ".txt", text);
    succeed(
        fmt::format("halation compile @{0}.txt --name {0} --out-dir . --shared --input {1} --channels {2} --type {3} "
                    "--view {4} --backend {5}",
                    name, name_of(input.type), input.channels, name_of(options.type.value_or(input.type)),
                    name_of(options.view), name_of(options.backend)));
    return Library(name);
}

void WithLibraries::expect_regions(const Library& library, const ConstImageView& input, const Samples& whole,
                                   SampleType type, double tolerance, const std::vector<float>& params) {
    const int threads = random_.integer(1, 4);
    const std::size_t bytes = library.workspace_bytes(input.shape, threads);
    const GuardedImage memory({static_cast<int>(bytes), 1}, random_);
    void* const workspace = memory.view().data;
    for (int turn = 0; turn < 6; ++turn) {
        const auto span = [&](int length) {
            const int count = random_.integer(1, turn % 2 == 0 ? length : std::min(length, 5));
            const int first = turn == 1 ? 0 : turn == 3 ? length - count : random_.integer(0, length - count);
            return std::pair(first, count);
        };
        const auto [x, width] = span(whole.width);
        const auto [y, height] = span(whole.height);
        const GuardedImage output({whole.width, whole.height, whole.channels, type}, random_);
        fill(output.view(), random_);
        Samples expected = samples_of(output.view());
        for (int row = y; row < y + height; ++row) {
            const std::size_t first = (std::size_t{1} * row * whole.width + x) * whole.channels;
            std::copy_n(&whole.values[first], width * whole.channels, &expected.values[first]);
        }
        std::memset(workspace, 0xff, bytes);
        const halation_call call{workspace, bytes, threads, turn < 3 ? last_task_first : nullptr, nullptr, x,
                                 y,         width, height};
        ASSERT_EQ(library.run_with(call, input, output.view(), params), 0);
        EXPECT_TRUE(is_near(samples_of(output.view()), expected, SampleType::f32, tolerance))
            << fmt::format("{}x{} at {},{} of {}x{}", width, height, x, y, whole.width, whole.height);
    }
}

}  // namespace halation::testing
