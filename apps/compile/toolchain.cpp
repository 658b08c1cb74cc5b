#include "compile/toolchain.h"

#include <elf.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "core/words.h"
#include "driver/processor.h"
#include "messages.h"

namespace halation::compile {

using Halide::Target;

namespace {

/// Whether `object` links with what Halide makes for `base`: the same format, word size and processor.
bool is_for_target(const std::filesystem::path& object, const Target& base) {
    std::array<char, sizeof(Elf64_Ehdr)> bytes{};
    std::ifstream(object, std::ios::binary).read(bytes.data(), bytes.size());
    const bool is_arm = base.arch == Target::ARM;
    if (base.os == Target::OSX || base.os == Target::IOS) {
        // Mach-O starts with the mark of 64 bits, and then the processor.
        const std::array<std::uint32_t, 2> start = {0xFEEDFACF, is_arm ? 0x0100000CU : 0x01000007U};
        return std::memcmp(bytes.data(), start.data(), sizeof start) == 0;
    }
    const auto header = std::bit_cast<Elf64_Ehdr>(bytes);
    return std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_ident[EI_CLASS] == ELFCLASS64 &&
           header.e_machine == (is_arm ? EM_AARCH64 : EM_X86_64);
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
std::string run_c_compiler(const std::vector<std::string>& flags, const Target& base) {
    const char* chosen = std::getenv("CC");
    const std::string usual = base.arch == Halide::get_host_target().arch ? "cc"
                              : base.arch == Target::ARM                  ? "aarch64-linux-gnu-gcc"
                                                                          : "x86_64-linux-gnu-gcc";
    std::string command = chosen != nullptr && !trimmed(chosen).empty() ? chosen : usual;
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
                                in_quotes(command), base.to_string()));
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

Target base_target(const std::string& text) {
    const Target host = Halide::get_host_target();
    if (text.empty()) {
        return {host.os, host.arch, host.bits};
    }
    if (!Target::validate_target_string(text)) {
        throw Error(
            Error::Kind::usage,
            fmt::format("--target: {} is not a Halide target, such as x86-64-linux or arm-64-linux", in_quotes(text)));
    }
    Target target(text);
    if (target.has_unknowns() || target.bits != 64 || (target.arch != Target::X86 && target.arch != Target::ARM) ||
        target.os == Target::Windows) {
        throw Error(Error::Kind::usage,
                    fmt::format("--target: {} is not a 64-bit x86 or Arm system with POSIX threads", in_quotes(text)));
    }
    if (target.has_gpu_feature()) {
        throw Error(Error::Kind::usage, "--target takes no GPU feature; add opencl to --backend");
    }
    // Halide 21 makes invalid code of our schedules for SVE. Every processor that has SVE has NEON too.
    if (target.features_any_of({Target::SVE, Target::SVE2})) {
        say("note", "--target: Halide 21 cannot build these filters with SVE, so the library uses NEON");
        target.set_features({Target::SVE, Target::SVE2}, false);
        target.vector_bits = 0;
    }
    return target;
}

std::vector<Backend> backends_for(const std::string& list, const Target& base) {
    std::vector<Backend> backends;
    for (const std::string_view name : split(list, ",")) {
        const auto named = parse_name<Backend>("--backend", name);
        for (const Backend backend : named == Backend::automatic
                                         ? std::vector{Backend::cpu, Backend::avx2, Backend::avx512}
                                         : std::vector{named}) {
            const bool exists = base.arch == Target::X86 || backend == Backend::cpu || backend == Backend::opencl;
            if (exists && std::ranges::count(backends, backend) == 0) {
                backends.push_back(backend);
            }
        }
    }
    if (backends.empty()) {
        throw Error(Error::Kind::usage,
                    fmt::format("--backend {}: the target {} has no AVX; use cpu", list, base.to_string()));
    }
    return backends;
}

std::vector<int> instruction_sets_of(Backend backend) {
    return backend == Backend::avx512   ? std::vector<int>{halation_avx512, halation_vnni}
           : backend == Backend::avx2   ? std::vector<int>{halation_avx2}
           : backend == Backend::opencl ? std::vector<int>{halation_instruction_sets}
                                        : std::vector<int>{halation_baseline};
}

Target target_for(int instruction_set, const Target& base) {
    Target target = base;
    target.set_features({Target::NoRuntime, Target::UserContext, Target::NoBoundsQuery});
    if (instruction_set == halation_instruction_sets) {
        return target.with_feature(Target::OpenCL);
    }
    // Halide has VNNI only as a part of Zen 4.
    const std::array<std::vector<Target::Feature>, halation_instruction_sets> features = {
        {{Target::LargeBuffers},
         {Target::SSE41, Target::AVX, Target::F16C, Target::FMA, Target::AVX2},
         {Target::AVX512, Target::AVX512_Skylake},
         {Target::AVX512_Cannonlake, Target::AVX512_Zen4}}};
    for (int set = 0; set <= instruction_set; ++set) {
        target.set_features(features.at(set));
    }
    return target;
}

/// An empty file serves, since the real one would fail on another system's headers, with a puzzling message.
void check_c_compiler(const Target& base) {
    const std::string object = TemporaryFolder::of_process() / "empty.o";
    const std::string command = compile_c("/dev/null", object, base);
    if (!is_for_target(object, base)) {
        throw Error(Error::Kind::usage,
                    fmt::format("the C compiler {} builds for another system than {}; set CC and --target to match",
                                in_quotes(command), base.to_string()));
    }
}

std::string compile_c(const std::string& source, const std::string& object, const Target& base) {
    // These follow a project's flags in CC. Its warnings are not for our code, and Halide's archiver can index only
    // machine code.
    return run_c_compiler(
        {"-x", "c", "-std=gnu11", "-D_GNU_SOURCE", "-O2", "-fPIC", "-w", "-fno-lto", "-c", source, "-o", object}, base);
}

/// With -Bsymbolic its calls stay within it, whatever other copy of Halide's runtime the process has.
void link_shared(const std::vector<std::string>& parts, const std::string& library) {
    std::vector<std::string> flags = {"-shared", "-fPIC", "-O1", "-w", "-s", "-Wl,-Bsymbolic", "-o", library};
    flags.insert(flags.end(), parts.begin(), parts.end());
    flags.emplace_back("-lm");
    run_c_compiler(flags, base_target(""));
}

}  // namespace halation::compile
