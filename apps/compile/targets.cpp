#include "compile/targets.h"

#include <fmt/ranges.h>

#include <array>

#include "core/words.h"
#include "driver/processor.h"
#include "messages.h"

namespace halation::compile {

using Halide::Target;

namespace {

bool is_supported(const Target& target) {
    const auto runs = [&](std::initializer_list<Target::OS> systems) {
        return std::ranges::count(systems, target.os) != 0;
    };
    if (target.arch == Target::WebAssembly) {
        return target.bits == 32 && target.os == Target::WebAssemblyRuntime;
    }
    return target.bits == 32
               ? target.arch == Target::ARM && runs({Target::Linux, Target::Android, Target::NoOS})
               : target.bits == 64 && (target.arch == Target::ARM || target.arch == Target::X86) &&
                     runs({Target::Linux, Target::Android, Target::NoOS, Target::Windows, Target::OSX, Target::IOS});
}

Target parsed_target(const std::string& text) {
    if (!Target::validate_target_string(text)) {
        throw Error(
            Error::Kind::usage,
            fmt::format("--target: {} is not a Halide target, such as x86-64-linux or arm-64-linux", in_quotes(text)));
    }
    Target target(text);
    if (!is_supported(target)) {
        throw Error(
            Error::Kind::usage,
            fmt::format("--target: {} is not one of these: x86-64- or arm-64- with linux, android, windows, osx, "
                        "ios or noos; arm-32- with linux, android or noos; wasm-32-wasmrt",
                        in_quotes(text)));
    }
    if (target.has_gpu_feature()) {
        throw Error(Error::Kind::usage, "--target takes no GPU feature; add opencl to --backend");
    }
    return target;
}

}  // namespace

System::System(const std::string& text, bool is_asked_to_stand_free) {
    const Target given = parsed_target(text.empty() ? "host" : text);
    base = Target(given.os, given.arch, given.bits);
    is_freestanding = is_asked_to_stand_free || is(Target::NoOS);
    // These choose how code is called and linked.
    for (const Target::Feature feature :
         {Target::SoftFloatABI, Target::Simulator, Target::WasmThreads, Target::WasmBulkMemory}) {
        base.set_feature(feature, given.has_feature(feature));
    }
    base.set_feature(Target::WasmSimd128, is_wasm());
    const bool is_arm_64 = base.arch == Target::ARM && base.bits == 64;
    // Every Mac with an Arm processor has them. Without a system to ask, a filter reads the processor's register, which
    // an old Linux does not allow.
    base.set_feature(Target::ARMDotProd, is_arm_64 && is(Target::OSX));
    asks_for_dot_products =
        is_arm_64 && !is_apple() && !is(Target::Windows) && (!is_freestanding || given.has_feature(Target::ARMDotProd));

    std::vector<std::string> unused;
    for (int index = 0; index < Target::FeatureEnd; ++index) {
        const auto feature = static_cast<Target::Feature>(index);
        if (given.has_feature(feature) && !base.has_feature(feature) && feature != Target::NoRuntime &&
            !(feature == Target::ARMDotProd && asks_for_dot_products)) {
            unused.push_back(Target::feature_to_name(feature));
        }
    }
    if (!unused.empty() && !text.empty() && !text.starts_with("host")) {
        say("note",
            fmt::format("--target: the library does without {}; {}", fmt::join(unused, ", "),
                        base.arch == Target::ARM ? "it uses NEON"
                                                 : "its instructions are those of --backend, checked at run time"));
    }
}

std::vector<Backend> System::backends_for(const std::string& list) const {
    std::vector<Backend> backends;
    for (const std::string_view name : split(list, ",")) {
        const auto named = parse_name<Backend>("--backend", name);
        if (named == Backend::cuda) {
            throw Error(Error::Kind::usage,
                        "a compiled library has no backend cuda; on NVIDIA's cards use --backend opencl");
        }
        if (named == Backend::opencl && (is_freestanding || is_wasm())) {
            throw Error(Error::Kind::usage, "--backend opencl needs an operating system, to load its driver");
        }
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

std::vector<int> System::instruction_sets_of(Backend backend) const {
    return backend == Backend::avx512   ? std::vector<int>{halation_avx512, halation_vnni}
           : backend == Backend::avx2   ? std::vector<int>{halation_avx2}
           : backend == Backend::opencl ? std::vector<int>{halation_instruction_sets}
           : asks_for_dot_products      ? std::vector<int>{halation_baseline, halation_dot_product}
                                        : std::vector<int>{halation_baseline};
}

Target System::target_for(int instruction_set) const {
    Target target = base;
    target.set_features({Target::NoRuntime, Target::UserContext, Target::NoBoundsQuery});
    // A kernel calls no system, and Halide would not give a target without one the usual conventions of ELF.
    target.os = is(Target::NoOS) ? Target::Linux : base.os;
    if (instruction_set == halation_instruction_sets) {
        return target.with_feature(Target::OpenCL);
    }
    // Any row stride is allowed, so offsets may pass 2^31.
    target.set_feature(Target::LargeBuffers, base.bits == 64);
    if (base.arch != Target::X86) {
        return instruction_set == halation_dot_product ? target.with_feature(Target::ARMDotProd) : target;
    }
    // Halide has VNNI only as a part of Zen 4.
    const std::array<std::vector<Target::Feature>, halation_instruction_sets> features = {
        {{},
         {Target::SSE41, Target::AVX, Target::F16C, Target::FMA, Target::AVX2},
         {Target::AVX512, Target::AVX512_Skylake},
         {Target::AVX512_Cannonlake, Target::AVX512_Zen4}}};
    for (int set = 0; set <= instruction_set; ++set) {
        target.set_features(features.at(set));
    }
    return target;
}

std::vector<std::string> System::libraries() const {
    return is(Target::Linux) && !is_freestanding     ? std::vector<std::string>{"-lpthread", "-ldl", "-lm"}
           : is(Target::Android) && !is_freestanding ? std::vector<std::string>{"-ldl", "-lm"}
                                                     : std::vector<std::string>{"-lm"};
}

}  // namespace halation::compile
