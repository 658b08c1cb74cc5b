#include <string_view>

#include "core/scratch.h"
#include "dispatch/bound_call.h"
#include "halation/error.h"

// These replace weak functions of Halide's runtime, whose own handler aborts.
extern "C" {

void halide_error(void* user_context, const char* message) {
    auto* context = static_cast<halation::CallContext*>(user_context);
    if (context != nullptr && !context->failure) {
        const std::string_view text = message;
        const std::string line(text.starts_with("Out of memory") ? "out of memory" : text.substr(0, text.find('\n')));
        context->failure = std::make_exception_ptr(halation::Error(halation::Error::Kind::data, line));
    }
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): Halide calls them x and ptr.
/// Each place in the generated code that allocates owns its blocks.
void* halide_malloc(void* /*user_context*/, std::size_t bytes) {
    return halation::take_scratch(bytes, __builtin_return_address(0));
}

void halide_free(void* /*user_context*/, void* block) {
    halation::return_scratch(block);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
}
