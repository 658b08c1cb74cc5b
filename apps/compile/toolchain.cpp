#include "compile/toolchain.h"

#include <elf.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

#include <cstdlib>

#include "core/words.h"
#include "whole_files.h"

namespace halation::compile {

using Halide::Target;

namespace {

/// Whether an object links with what Halide makes for `base`: the same format, word size and processor. Each format
/// has those near its start, lowest byte first.
bool is_for_target(std::string_view object, const System& system) {
    using namespace std::string_view_literals;
    const bool is_arm = system.base.arch == Target::ARM, is_wide = system.base.bits == 64;
    if (system.is_wasm() || system.is(Target::Windows)) {
        return object.starts_with(system.is_wasm() ? "\0asm"sv : is_arm ? "\x64\xaa"sv : "\x64\x86"sv);
    }
    if (system.is_apple()) {
        return object.starts_with(is_arm ? "\xcf\xfa\xed\xfe\x0c"sv : "\xcf\xfa\xed\xfe\x07"sv);
    }
    constexpr std::size_t machine = offsetof(Elf64_Ehdr, e_machine);
    return object.starts_with(ELFMAG) && object.size() > machine &&
           object[EI_CLASS] == (is_wide ? ELFCLASS64 : ELFCLASS32) &&
           static_cast<unsigned char>(object[machine]) == (!is_arm   ? EM_X86_64
                                                           : is_wide ? EM_AARCH64
                                                                     : EM_ARM);
}

/// As Debian and Android's kit name their cross compilers. Clang serves the systems that have none.
std::string usual_compiler(const System& system) {
    const Target host = Halide::get_host_target(), &base = system.base;
    const bool is_soft = base.has_feature(Target::SoftFloatABI), is_wide = base.bits == 64;
    const std::string processor = base.arch == Target::X86 ? "x86_64" : is_wide ? "aarch64" : "arm";
    switch (base.os) {
        case Target::WebAssemblyRuntime:
            return "clang --target=wasm32-wasi";
        case Target::Windows:
            return processor + "-w64-mingw32-gcc";
        case Target::Android:
            return is_wide ? processor + "-linux-android21-clang" : "armv7a-linux-androideabi21-clang";
        case Target::OSX:
            return fmt::format("clang --target={}-apple-macos11", processor);
        case Target::IOS:
            return fmt::format("clang --target={}-apple-ios13{}", processor,
                               base.has_feature(Target::Simulator) ? "-simulator" : "");
        case Target::NoOS:
            return is_wide ? fmt::format("clang --target={}-none-elf", processor)
                           : fmt::format("clang --target=armv7a-none-eabi{}", is_soft ? "" : "hf");
        default:
            return base.arch == host.arch && base.bits == host.bits ? "cc"
                                                                    : fmt::format("{}-linux-gnu{}-gcc", processor,
                                                                                  is_wide   ? ""
                                                                                  : is_soft ? "eabi"
                                                                                            : "eabihf");
    }
}

/// `command` is a program's path, or words with quotes as in a shell.
std::vector<std::string> words_of(const std::string& command) {
    if (std::error_code ignored; std::filesystem::exists(command, ignored)) {
        return {command};
    }
    wordexp_t expanded{};
    if (wordexp(command.c_str(), &expanded, WRDE_NOCMD) != 0) {
        throw Error(Error::Kind::usage,
                    fmt::format("CC: {} is not a program and its flags; quote them as in a shell", in_quotes(command)));
    }
    std::vector<std::string> words(expanded.we_wordv, expanded.we_wordv + expanded.we_wordc);
    wordfree(&expanded);
    return words;
}

/// Returns the compiler's command.
std::string run_c_compiler(const std::vector<std::string>& flags, const System& system) {
    const char* chosen = std::getenv("CC");
    std::string command = chosen != nullptr && !trimmed(chosen).empty() ? chosen : usual_compiler(system);
    std::vector<std::string> words = words_of(command);
    words.insert(words.end(), flags.begin(), flags.end());
    std::vector<char*> arguments(words.size() + 1);
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });

    // Under --jit our standard output carries the code, so whatever the compiler prints goes to standard error.
    posix_spawn_file_actions_t streams;
    posix_spawn_file_actions_init(&streams);
    posix_spawn_file_actions_adddup2(&streams, STDERR_FILENO, STDOUT_FILENO);
    pid_t child = 0;
    const int failure = posix_spawnp(&child, arguments[0], &streams, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&streams);
    if (int status = 0; failure != 0 || waitpid(child, &status, 0) != child || status != 0) {
        throw Error(Error::Kind::device,
                    fmt::format("the C compiler {} is missing or failed; install it, or set CC to one for {}",
                                in_quotes(command), system.base.to_string()));
    }
    return command;
}

}  // namespace

const TemporaryFolder& TemporaryFolder::of_process() {
    static const TemporaryFolder folder;
    return folder;
}

TemporaryFolder::TemporaryFolder() : path_(std::filesystem::temp_directory_path() / "halation-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) {
        throw Error(Error::Kind::data, fmt::format("cannot make the temporary folder {}", path_));
    }
}

TemporaryFolder::~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

/// An empty file serves, since the real one would fail on another system's headers, with a puzzling message.
CCompiler::CCompiler(const System& system) : system_(system) {
    const std::string empty = TemporaryFolder::of_process() / "empty.o";
    const std::string command = run_c_compiler({"-x", "c", "-w", "-fno-lto", "-c", "/dev/null", "-o", empty}, system);
    const std::string object = read_file(empty);
    if (!is_for_target(object, system)) {
        throw Error(Error::Kind::usage,
                    fmt::format("the C compiler {} builds for another system than {}; set CC and --target to match",
                                in_quotes(command), system.base.to_string()));
    }
    // These follow a project's flags in CC. Its warnings are not for our code, and Halide's archiver can index only
    // machine code.
    flags_ = {"-x", "c", "-std=gnu11", "-w", "-fno-lto", "-ffp-contract=off", "-fvisibility=default"};
    const auto add_if = [&](bool condition, const char* flag) {
        if (condition) {
            flags_.emplace_back(flag);
        }
    };
    const bool is_elf = object.starts_with(ELFMAG), is_arm = system.base.arch == Target::ARM;
    add_if(system.is_wasm(), "-msimd128");
    add_if(system.is_apple() || (is_elf && !system.is(Target::NoOS)), "-fPIC");
    add_if(is_elf, "-fno-asynchronous-unwind-tables");
    // GCC signs its objects. For size it would copy each struct by `rep movs`, which takes longer than a tiny image.
    add_if(system.base.arch == Target::X86 && object.find("GCC: ") != std::string::npos, "-mstringop-strategy=libcall");
    // Clang then keeps to its own headers, so that it needs no kit for the system.
    add_if(system.is_freestanding, "-ffreestanding");
    // Both would call the C library.
    add_if(system.is_freestanding, "-fno-stack-protector");
    add_if(system.is_freestanding && is_arm && system.base.bits == 64, "-mno-outline-atomics");
}

void CCompiler::compile(const std::string& source, const std::string& object, bool has_hot_loops) const {
    std::vector<std::string> flags = flags_;
    flags.insert(flags.end(), {has_hot_loops ? "-O2" : "-Os", "-c", source, "-o", object});
    run_c_compiler(flags, system_);
}

std::string shared_library_name(const std::string& name, const System& system) {
    return system.is_wasm()             ? name + ".wasm"
           : system.is(Target::Windows) ? name + ".dll"
                                        : "lib" + name + (system.is_apple() ? ".dylib" : ".so");
}

void link_shared(const std::vector<std::string>& parts, const std::string& library, const System& system,
                 const std::vector<std::string>& exported) {
    const std::string file = std::filesystem::path(library).filename();
    std::vector<std::string> flags = {"-O1", "-w", "-o", library};
    flags.insert(flags.end(), parts.begin(), parts.end());
    const auto add_for_each = [&](const std::string& flag) {
        std::ranges::for_each(exported, [&](const std::string& name) { flags.push_back(flag + name); });
    };
    if (system.is_wasm()) {
        // With the stack first, its overflow is a trap and not a write over constants.
        flags.insert(flags.end(),
                     {"-O0", "-nostartfiles", "-Wl,--no-entry,--strip-all,--stack-first,-z,stack-size=1048576"});
        add_for_each("-Wl,--export=");
        flags.emplace_back(system.is_freestanding ? "-Wl,--export=__heap_base" : "-Wl,--export=malloc,--export=free");
    } else if (system.is(Target::Windows)) {
        write_file(flags.emplace_back(library + ".def"), fmt::format("EXPORTS\n{}\n", fmt::join(exported, "\n")));
        flags.insert(flags.end(), {"-shared", "-s"});
    } else if (system.is_apple()) {
        flags.insert(flags.end(), {"-dynamiclib", "-Wl,-install_name,@rpath/" + file});
        add_for_each("-Wl,-exported_symbol,_");
    } else {
        // With -Bsymbolic its calls stay within it, whatever else the process has under the same names.
        flags.insert(flags.end(), {"-shared", "-fPIC", "-s", "-Wl,-Bsymbolic,-z,noexecstack,-soname," + file});
    }
    std::ranges::copy(system.libraries(), std::back_inserter(flags));
    run_c_compiler(flags, system);
}

}  // namespace halation::compile
