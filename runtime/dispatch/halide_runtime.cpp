// The driver's memory, and what kernels call in place of weak functions of Halide's runtime, whose own handler aborts.
#include <fmt/format.h>

#include <cstdlib>

#include "HalideRuntime.h"
#include "dispatch/runner.h"
#include "driver/memory.h"
#include "driver/scratch.h"
#include "halation/error.h"

namespace halation {
namespace {

/// A thread frees its blocks when it ends, as the pool's threads do once they are idle.
struct ThreadShelf : halation_shelf {
    ThreadShelf()
        : halation_shelf{[](void* /*shelf*/, std::size_t size) { return std::aligned_alloc(128, size); },
                         [](void* /*shelf*/, void* block) { std::free(block); }, nullptr, 0, 0} {}
    ThreadShelf(const ThreadShelf&) = delete;
    ThreadShelf& operator=(const ThreadShelf&) = delete;
    ~ThreadShelf() { halation_trim_scratch(this, 0, 0); }
};

thread_local ThreadShelf shelf;

}  // namespace

void CallContext::check(int status) const {
    if (failure) {
        std::rethrow_exception(failure);
    }
    if (status == halide_error_code_out_of_memory) {
        throw Error(Error::Kind::data, "out of memory");
    }
    if (status != 0) {
        throw Error(Error::Kind::device, fmt::format("a kernel failed with Halide's error {}", status));
    }
}

}  // namespace halation

extern "C" {

void* halation_take(void* /*context*/, int /*holder*/, std::size_t bytes) {
    return halation_take_scratch(&halation::shelf, bytes, __builtin_return_address(0));
}

void halation_give_back(void* /*context*/, void* block) {
    halation_return_scratch(&halation::shelf, block);
}

void halide_error(void* user_context, const char* message) {
    auto* context = static_cast<halation::CallContext*>(user_context);
    if (context != nullptr && !context->failure) {
        const std::string_view text = message;
        const std::string line(text.starts_with("Out of memory") ? "out of memory" : text.substr(0, text.find('\n')));
        context->failure = std::make_exception_ptr(halation::Error(halation::Error::Kind::data, line));
    }
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): Halide calls them x and ptr.
/// Each place in the code that allocates owns its blocks.
void* halide_malloc(void* /*user_context*/, std::size_t bytes) {
    return halation_take_scratch(&halation::shelf, bytes, __builtin_return_address(0));
}

void halide_free(void* /*user_context*/, void* block) {
    halation_return_scratch(&halation::shelf, block);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
}
