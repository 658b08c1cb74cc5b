#include "jit/compiler.h"

#include <dlfcn.h>
#include <link.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <fstream>
#include <sstream>

#include "core/cache.h"
#include "core/interruption.h"

namespace halation::jit {
namespace {

namespace fs = std::filesystem;

/// `Halide_DIR` means what it does to CMake: the folder lib/cmake/Halide. `user` is the command or flag that asks.
fs::path halide_folder(const CompilerPlace& place, std::string_view user) {
    const char* chosen = std::getenv("Halide_DIR");
    fs::path folder = !place.halide_folder.empty()
                          ? fs::path(place.halide_folder)
                          : fs::path(chosen != nullptr ? chosen : HALATION_HALIDE_DIR) / "../..";
    if (std::error_code ignored; !fs::exists(folder / HALATION_HALIDE_LIBRARY, ignored)) {
        throw Error(
            Error::Kind::device,
            fmt::format("{} needs Halide 21: run 'pip install halide==21.0.0', and set the environment variable "
                        "Halide_DIR to its folder site-packages/halide/lib64/cmake/Halide",
                        user));
    }
    return folder;
}

/// The words and the environment of the compiler's process.
class Command {
public:
    Command(const CompilerPlace& place, std::vector<std::string> words, std::string_view user)
        : words_(std::move(words)) {
        constexpr std::string_view search = "LD_LIBRARY_PATH=";
        variables_.push_back(fmt::format("{}{}", search, halide_folder(place, user).string()));
        for (char* const* each = environ; *each != nullptr; ++each) {
            if (const std::string_view variable = *each; !variable.starts_with(search)) {
                variables_.emplace_back(variable);
            } else if (variable != search) {
                variables_.front() += fmt::format(":{}", variable.substr(search.size()));
            }
        }
        words_.insert(words_.begin(), compiler_path(place));
    }

    [[nodiscard]] const char* path() const { return words_.front().c_str(); }
    [[nodiscard]] std::vector<char*> arguments() { return pointers_to(words_); }
    [[nodiscard]] std::vector<char*> environment() { return pointers_to(variables_); }
    [[noreturn]] void fail_to_start(int code) const {
        throw Error(Error::Kind::device, fmt::format("{} cannot be started: {}", path(), std::strerror(code)));
    }

private:
    static std::vector<char*> pointers_to(std::vector<std::string>& strings) {
        std::vector<char*> pointers(strings.size() + 1);
        std::ranges::transform(strings, pointers.begin(), [](std::string& each) { return each.data(); });
        return pointers;
    }

    std::vector<std::string> words_;
    std::vector<std::string> variables_;
};

/// Returns the child's status, or 0 where the host ignores SIGCHLD or has collected the child itself. The child is in a
/// process group of its own, which the terminal's Ctrl-C does not reach, so an interruption is passed on to it.
int wait_for(pid_t child) {
    int status = 0;
    bool is_stopping = false;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (Interrupter* host = Interrupter::current(); host != nullptr && host->has_stopped()) {
            is_stopping = true;
            kill(child, SIGTERM);
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    if (is_stopping) {
        throw Interrupted();
    }
    return status;
}

/// Where the compiler may show its progress, since its own standard error is ours to read. "" without a terminal.
std::string terminal_of_errors() {
    std::array<char, 256> path{};
    return ttyname_r(STDERR_FILENO, path.data(), path.size()) == 0 ? path.data() : "";
}

}  // namespace

MemoryFile::MemoryFile(std::string_view bytes) : descriptor_(memfd_create("halation", MFD_CLOEXEC)) {
    if (descriptor_ < 0 || pwrite(descriptor_, bytes.data(), bytes.size(), 0) != std::ssize(bytes)) {
        const std::string cause = std::strerror(errno);
        close(descriptor_);
        throw Error(Error::Kind::device, "cannot make a file in memory: " + cause);
    }
}

MemoryFile::~MemoryFile() {
    close(descriptor_);
}

std::string MemoryFile::path() const {
    struct stat facts {};
    fstat(descriptor_, &facts);
    // Both "./" and "/" lead nowhere in a path, so they can spell the bits of the inode's number.
    const std::string bits = fmt::format("{:b}", facts.st_ino);
    return fmt::format("/proc/self/fd/{}{}", replaced(replaced(bits, "1", "./"), "0", "/"), descriptor_);
}

std::string MemoryFile::contents() const {
    std::ostringstream bytes;
    bytes << std::ifstream(path(), std::ios::binary).rdbuf();
    return bytes.str();
}

/// Beside the program that this code is part of, or in the folder of programs that goes with its library's.
fs::path compiler_path(const CompilerPlace& place) {
    if (!place.compiler.empty()) {
        return place.compiler;
    }
    Dl_info ignored_symbol;
    link_map* own = nullptr;
    dladdr1(reinterpret_cast<void*>(&halide_folder), &ignored_symbol, reinterpret_cast<void**>(&own), RTLD_DL_LINKMAP);
    std::error_code ignored;
    const fs::path folder = fs::canonical(*own->l_name != '\0' ? own->l_name : "/proc/self/exe", ignored).parent_path();
    for (const char* way : {".", "../bin", HALATION_LIB_TO_BIN}) {
        if (fs::path path = (folder / way / "halation-compile").lexically_normal(); fs::exists(path, ignored)) {
            return path;
        }
    }
    return folder / "halation-compile";
}

std::string run_compiler(const CompilerPlace& place, const std::string& target, std::string_view wanted) {
    Command command(place, {"--jit", target, std::to_string(getpid()), terminal_of_errors()}, "--jit");
    const MemoryFile input(wanted), output, errors;
    posix_spawn_file_actions_t streams;
    posix_spawn_file_actions_init(&streams);
    posix_spawn_file_actions_adddup2(&streams, input.descriptor(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&streams, output.descriptor(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&streams, errors.descriptor(), STDERR_FILENO);
    pid_t child = 0;
    const int failure = posix_spawn(&child, command.path(), &streams, nullptr, command.arguments().data(),
                                    command.environment().data());
    posix_spawn_file_actions_destroy(&streams);
    if (failure != 0) {
        command.fail_to_start(failure);
    }
    const int status = wait_for(child);
    // The status may have been lost, so it is the digest at the end of the output that shows the code to be whole.
    const std::string made = output.contents();
    if (std::string code = made.substr(0, made.size() - digest("").size()); made == code + digest(code)) {
        return code;
    }
    const std::string complaint = replaced(trimmed(errors.contents()), "halation: error: ", "");
    throw Error(WIFEXITED(status) && WEXITSTATUS(status) == 2 ? Error::Kind::usage : Error::Kind::device,
                WIFSIGNALED(status)
                    ? fmt::format("--jit: halation-compile ended with signal {}; run without --jit", WTERMSIG(status))
                : complaint.empty() ? "--jit: halation-compile ended without a result; run without --jit"
                                    : "--jit: " + complaint);
}

void become_compiler(const std::vector<std::string>& words, std::string_view wanted) {
    Command command({}, words, "compile");
    const MemoryFile input(wanted);
    dup2(input.descriptor(), STDIN_FILENO);
    execve(command.path(), command.arguments().data(), command.environment().data());
    command.fail_to_start(errno);
}

}  // namespace halation::jit
