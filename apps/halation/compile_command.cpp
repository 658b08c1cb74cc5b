// Checks the flags, and hands over to halation-compile, which is the only program that links Halide.
#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "commands.h"
#include "compile/request.h"
#include "halation/error.h"

namespace halation {
namespace {

namespace fs = std::filesystem;

/// `Halide_DIR` means what it does to CMake: the folder lib/cmake/Halide.
fs::path halide_library_folder() {
    const char* chosen = std::getenv("Halide_DIR");
    fs::path folder = fs::path(chosen != nullptr ? chosen : HALATION_HALIDE_DIR) / "../..";
    if (std::error_code ignored; !fs::exists(folder / HALATION_HALIDE_LIBRARY, ignored)) {
        throw Error(
            Error::Kind::device,
            "compile needs Halide 21: run 'pip install halide==21.0.0', and set the environment variable Halide_DIR "
            "to its folder site-packages/halide/lib64/cmake/Halide");
    }
    return folder;
}

}  // namespace

int run_compile(const CommandLine& line) {
    if (!line.has("--name") || !line.has("--out-dir")) {
        throw Error(Error::Kind::usage, "compile needs --name NAME and --out-dir DIR; see 'halation compile --help'");
    }
    const Options options = result_options(line);
    const Shape input = input_shape(line, "1x1");
    const compile::Request request{line.chain_text,
                                   line.value("--name"),
                                   line.value("--out-dir"),
                                   input.type,
                                   input.channels,
                                   options.type,
                                   options.view,
                                   line.value("--backend", "cpu,avx2,avx512"),
                                   line.value("--target"),
                                   line.value("--emit"),
                                   line.value("--depfile")};

    const char* search_path = std::getenv("LD_LIBRARY_PATH");
    setenv("LD_LIBRARY_PATH",
           (halide_library_folder().string() + (search_path != nullptr ? std::string(":") + search_path : "")).c_str(),
           1);
    const fs::path compiler = fs::read_symlink("/proc/self/exe").replace_filename("halation-compile");
    std::vector<std::string> words = compile::to_words(request);
    std::vector<char*> arguments = {const_cast<char*>(compiler.c_str())};
    for (std::string& word : words) {
        arguments.push_back(word.data());
    }
    arguments.push_back(nullptr);
    execv(compiler.c_str(), arguments.data());
    throw Error(Error::Kind::device, fmt::format("{} cannot be started: {}", compiler.string(), std::strerror(errno)));
}

}  // namespace halation
