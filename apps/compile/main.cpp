// halation-compile: the only program that links Halide. `halation compile` and `--jit` start it.
#include <csignal>

#include "Halide.h"
#include "compile/library.h"
#include "compile/lifetime.h"
#include "compile/shared_library.h"
#include "core/cache.h"
#include "messages.h"
#include "whole_files.h"

namespace halation::compile {
namespace {

void run(const std::vector<std::string>& words) {
    // A host that ignores SIGCHLD passes that on, and then neither we nor the C compiler could wait for a child.
    std::signal(SIGCHLD, SIG_DFL);
    if (words.size() == 4 && words.front() == "--jit") {
        end_with_parent(parse_integer("the parent", words[2]));
        const CodeRequest wanted = CodeRequest::from_bytes(read_file("-"));
        const std::string code = shared_library(Recipe::read(wanted.source).plan(wanted.planning).plan,
                                                parse_integer("--jit", words[1]), words[3]);
        write_file("-", code + digest(code));
        return;
    }
    const Request request = from_words(words);
    build_library(request, CodeRequest::from_bytes(read_file("-")));
}

}  // namespace
}  // namespace halation::compile

int main(int count, char** words) {
    try {
        halation::compile::run({words + 1, words + count});
        return 0;
    } catch (const Halide::Error& failure) {
        halation::say("error", fmt::format("Halide could not build this: {}", halation::trimmed(failure.what())));
        return 1;
    } catch (const std::exception& failure) {
        return halation::report_failure(failure);
    }
}
