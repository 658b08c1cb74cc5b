#include "dump/traced_program.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <map>
#include <optional>

#include "halation/error.h"
#include "trace/environment.h"
#include "whole_files.h"

namespace halation::dump {
namespace {

namespace fs = std::filesystem;

using trace::layers_variable;

std::atomic<pid_t> running_program = 0;

fs::path layer_path() {
    return (fs::read_symlink("/proc/self/exe").parent_path() / HALATION_LAYER).lexically_normal();
}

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

void pass_signals_on() {
    for (const int signal : {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2}) {
        struct sigaction action = {};
        if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) {
            action.sa_sigaction = pass_on;
            action.sa_flags = SA_SIGINFO | SA_RESTART;
            sigaction(signal, &action, nullptr);
        }
    }
}

std::vector<std::string> environment_with_layer(const std::string& socket_name) {
    const char* layers = std::getenv(layers_variable);
    std::map<std::string, std::string, std::less<>> settings = {
        {layers_variable,
         (layers != nullptr && *layers != '\0' ? layers + std::string(":") : "") + layer_path().string()},
        {trace::socket_variable, socket_name},
        // A program that finds a binary in its cache shows no source, and would keep an edit's binary for later runs.
        {"OPENCV_OPENCL_CACHE_ENABLE", "0"},
        {"PYOPENCL_NO_CACHE", "1"},
        {"HALATION_CACHE", ""}};
    if (const std::optional<std::string> loader = loader_without_layers()) {
        const char* folders = std::getenv("LD_LIBRARY_PATH");
        settings[trace::loader_variable] = *loader;
        settings["LD_LIBRARY_PATH"] = (layer_path().parent_path() / "front").string() +
                                      (folders != nullptr && *folders != '\0' ? std::string(":") + folders : "");
    }
    std::vector<std::string> environment;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        if (!settings.contains(std::string_view(*entry, std::strcspn(*entry, "=")))) {
            environment.emplace_back(*entry);
        }
    }
    for (const auto& [name, value] : settings) {
        environment.push_back(fmt::format("{}={}", name, value));
    }
    return environment;
}

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
    std::vector<char*> pointers(words.size() + 1);
    for (std::size_t index = 0; index < words.size(); ++index) {
        pointers[index] = const_cast<char*>(words[index].c_str());
    }
    return pointers;
}

}  // namespace

void check_that_tracing_works() {
    if (const std::string layer = layer_path(); !fs::exists(layer) || layer.find(':') != std::string::npos) {
        throw Error(Error::Kind::device,
                    fmt::format("trace needs {}, in a path without ':'; install Halation again", layer));
    }
    std::ignore = loader_without_layers();
}

int run_traced(const std::vector<std::string>& words, const std::string& socket_name) {
    // Halation ignores these two, which the program must not inherit.
    sigset_t restored;
    sigemptyset(&restored);
    sigaddset(&restored, SIGPIPE);
    sigaddset(&restored, SIGXFSZ);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &restored);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    pass_signals_on();
    pid_t child = 0;
    const int error = posix_spawnp(&child, words.front().c_str(), nullptr, &attributes, pointers_to(words).data(),
                                   pointers_to(environment_with_layer(socket_name)).data());
    posix_spawnattr_destroy(&attributes);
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
