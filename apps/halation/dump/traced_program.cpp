// Starts the program that is to be traced, and stands in for it towards signals.
#include <dlfcn.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>

#include "dump/tracing.h"
#include "halation/error.h"
#include "trace/environment.h"
#include "whole_files.h"

namespace halation::dump {
namespace {

namespace fs = std::filesystem;

using trace::layers_variable;

std::atomic<pid_t> running_program = 0;

/// The path of the system's loader if it would ignore a layer. Without any loader, the program may still have its own.
std::optional<std::string> loader_without_layers() {
    // Opening it starts no driver.
    void* loader = dlopen("libOpenCL.so.1", RTLD_LAZY | RTLD_LOCAL);
    Dl_info info = {};
    if (loader == nullptr || dladdr(dlsym(loader, "clGetPlatformIDs"), &info) == 0 ||
        read_file(info.dli_fname).find(layers_variable) != std::string::npos) {
        return std::nullopt;
    }
    // Halide needs OpenCL 1.2, which brought this function.
    if (dlsym(loader, "clEnqueueFillBuffer") == nullptr) {
        throw Error(Error::Kind::device,
                    fmt::format("the OpenCL loader {} cannot be traced, since it takes no layers and is older than "
                                "OpenCL 1.2; install ocl-icd 2.3 or later, and put its folder first in LD_LIBRARY_PATH",
                                info.dli_fname));
    }
    return fs::absolute(info.dli_fname);
}

/// A terminal signals the program itself, so only what a process sent is passed on. Once the program has ended, the
/// signal does what it always does.
void pass_on(int signal, siginfo_t* info, void* /*context*/) {
    if (running_program == 0) {
        std::signal(signal, SIG_DFL);
        raise(signal);
    } else if (info->si_code == SI_USER) {
        kill(running_program, signal);
    }
}

/// Its value, or "" if it is not set.
std::string variable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

}  // namespace

void pass_layer_to_children() {
    const fs::path layer = (fs::read_symlink("/proc/self/exe").parent_path() / HALATION_LAYER).lexically_normal();
    if (!fs::exists(layer) || layer.string().find(':') != std::string::npos) {
        throw Error(Error::Kind::device,
                    fmt::format("trace needs {}, in a path without ':'; install Halation again", layer.string()));
    }
    const std::string layers = variable(layers_variable);
    setenv(layers_variable, (layers + (layers.empty() ? "" : ":") + layer.string()).c_str(), 1);
    if (const std::optional<std::string> loader = loader_without_layers()) {
        const std::string front = layer.parent_path() / "front";
        const std::string folders = variable("LD_LIBRARY_PATH");
        setenv("LD_LIBRARY_PATH", (front + (folders.empty() ? "" : ":") + folders).c_str(), 1);
        setenv(trace::loader_variable, loader->c_str(), 1);
    }
    // A program that finds a binary in its cache shows no source, and would keep an edit's binary for later runs.
    setenv("OPENCV_OPENCL_CACHE_ENABLE", "0", 1);
    setenv("PYOPENCL_NO_CACHE", "1", 1);
    setenv("HALATION_CACHE", "", 1);
}

int run_program(const std::vector<std::string>& words) {
    // Halation ignores these two. The program would inherit that, whereas it does not inherit a handler.
    std::signal(SIGPIPE, [](int) {});
    std::signal(SIGXFSZ, [](int) {});
    for (const int signal : {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2}) {
        struct sigaction action = {};
        if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) {
            action.sa_sigaction = pass_on;
            action.sa_flags = SA_SIGINFO | SA_RESTART;
            sigaction(signal, &action, nullptr);
        }
    }
    std::vector<char*> arguments(words.size() + 1);
    std::ranges::transform(words, arguments.begin(), [](const auto& word) { return const_cast<char*>(word.c_str()); });
    pid_t child = 0;
    const int error = posix_spawnp(&child, arguments[0], nullptr, nullptr, arguments.data(), environ);
    if (error != 0) {
        const bool lacks_folder =
            error == ENOENT && words.front().find('/') == std::string::npos && fs::exists(words.front());
        throw Error(Error::Kind::data, fmt::format("{} cannot be started: {}{}", words.front(), std::strerror(error),
                                                   lacks_folder ? "; write ./" + words.front() : ""));
    }
    running_program = child;
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    running_program = 0;
    return status;
}

void die_of(int signal) {
    // A core file of this process would replace the program's.
    const rlimit none = {0, 0};
    setrlimit(RLIMIT_CORE, &none);
    std::fflush(nullptr);
    std::signal(signal, SIG_DFL);
    raise(signal);
    _exit(128 + signal);
}

}  // namespace halation::dump
