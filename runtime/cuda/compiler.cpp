#include "cuda/compiler.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <glob.h>

#include <filesystem>
#include <mutex>

#include "core/cache.h"
#include "core/words.h"
#include "cuda/translation.h"
#include "driver/builds.h"
#include "embedded/opencl_in_cuda.h"
#include "gpu/context.h"

namespace halation::cuda {
namespace {

/// Each function returns 0 or an error code.
struct Nvrtc {
    void* library = nullptr;

    template <typename... Arguments>
    int operator()(const char* function, Arguments... arguments) const {
        return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, function))(arguments...);
    }

    /// Such as the log, for "nvrtcGetProgramLog".
    [[nodiscard]] std::string text(const std::string& function, void* program) const {
        std::size_t size = 0;
        (*this)((function + "Size").c_str(), program, &size);
        std::string made(size + 1, '\0');
        (*this)(function.c_str(), program, made.data());
        return made.substr(0, made.find('\0'));
    }
};

std::vector<std::string> files_matching(const std::string& pattern) {
    glob_t found{};
    glob(pattern.c_str(), 0, nullptr, &found);
    std::vector<std::string> files(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    return files;
}

class Finder {
public:
    void add(const std::vector<std::string>& site_folders) {
        const std::scoped_lock lock(mutex_);
        site_folders_ = site_folders;
    }

    Nvrtc find() {
        const std::scoped_lock lock(mutex_);
        // One that PyTorch or CuPy has loaded already is known to suit the driver.
        for (const int mode : {RTLD_NOLOAD, 0}) {
            for (const char* name : {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"}) {
                library_ = library_ != nullptr ? library_ : dlopen(name, RTLD_NOW | mode);
            }
            for (const std::string& folder :
                 library_ == nullptr && mode != 0 ? folders() : std::vector<std::string>()) {
                load_from(folder);
            }
        }
        return {library_};
    }

private:
    /// As patterns.
    [[nodiscard]] std::vector<std::string> folders() const {
        std::vector<std::string> all;
        for (const std::string& site : site_folders_) {
            all.insert(all.end(), {site + "/nvidia/*/lib", site + "/torch/lib"});
        }
        for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_PATH", "CUDA_HOME"}) {
            if (const char* value = std::getenv(variable); value != nullptr && *value == '/') {
                const std::string root = value;
                all.insert(all.end(), {root + "/lib/python3*/site-packages/nvidia/*/lib", root + "/lib*"});
            }
        }
        all.emplace_back("/usr/local/cuda/lib64");
        return all;
    }

    /// NVRTC later opens its built-ins by their name alone.
    void load_from(const std::string& folder) {
        for (const std::filesystem::path file : files_matching(folder + "/libnvrtc.so.*")) {
            if (library_ == nullptr && (library_ = dlopen(file.c_str(), RTLD_NOW)) != nullptr) {
                for (const std::string& builtins : files_matching(file.parent_path() / "libnvrtc-builtins.so.*")) {
                    dlopen(builtins.c_str(), RTLD_NOW);
                }
            }
        }
    }

    std::mutex mutex_;
    std::vector<std::string> site_folders_;
    void* library_ = nullptr;
};

Finder& finder() {
    static auto* const only = new Finder;
    return *only;
}

/// The newest architecture that both NVRTC and the card have. The driver takes it from there.
int architecture_for(const Nvrtc& nvrtc, int capability) {
    int count = 0;
    nvrtc("nvrtcGetNumSupportedArchs", &count);
    std::vector<int> known(count);
    nvrtc("nvrtcGetSupportedArchs", known.data());
    std::erase_if(known, [&](int each) { return each > capability; });
    return known.empty() ? capability : std::ranges::max(known);
}

/// A driver refuses PTX that is labelled as newer than itself, as when PyTorch brings a later NVRTC. These kernels use
/// nothing that is new. CUDA 12.0 has PTX 8.0 and 13.0 has 9.0, and 12.6 kept that of 12.5.
std::string labelled_for(int driver_version, std::string ptx) {
    const int major = driver_version / 1000, minor = driver_version % 1000 / 10;
    const std::string newest = fmt::format("{}.{}", major - 4, minor - (major == 12 && minor > 5 ? 1 : 0));
    constexpr std::string_view label = ".version ";
    const std::size_t start = ptx.find(label) + label.size(), length = ptx.find('\n', start) - start;
    const bool is_newer = std::pair(length, ptx.substr(start, length)) > std::pair(newest.size(), newest);
    return driver_version != 0 && is_newer ? ptx.replace(start, length, newest) : ptx;
}

}  // namespace

void look_for_compiler_in(const std::vector<std::string>& site_folders) {
    finder().add(site_folders);
}

std::string why_no_compiler() {
    return finder().find().library != nullptr
               ? ""
               : "NVRTC (libnvrtc.so) cannot be found; install it with `pip install nvidia-cuda-nvrtc`, or install the "
                 "CUDA toolkit and set CUDA_PATH";
}

std::string build_options(int capability) {
    // What NVIDIA's OpenCL says of its cards.
    constexpr std::uint64_t constant_bytes = 65536, rounds_correctly = 1U << 7U;
    const halation_device_facts facts{constant_bytes, rounds_correctly, 9, static_cast<std::uint32_t>(capability / 10)};
    std::array<char, halation_options_bytes> options{};
    halation_build_options(&facts, options.data());
    return options.data();
}

std::string ptx_of(const std::string& name, std::string_view source, const Target& target) {
    const Nvrtc nvrtc = finder().find();
    if (nvrtc.library == nullptr) {
        throw Error(Error::Kind::device, "CUDA cannot be used: " + why_no_compiler());
    }
    const int architecture = architecture_for(nvrtc, target.capability);
    std::vector<std::string> options = {"--std=c++17", "--device-as-default-execution-space", "--disable-warnings",
                                        fmt::format("--gpu-architecture=compute_{}", architecture)};
    const std::string macros = replaced(build_options(architecture), "-D ", "-D");
    for (const std::string_view option : split(macros, " ")) {
        if (option.starts_with("-D")) {
            options.emplace_back(option);
        }
    }
    const std::string text =
        fmt::format("{}{}#line 1 \"{}.cl\"\n{}\n}}\n", target.is_for_batch ? "#define HALATION_BATCH\n" : "",
                    embedded::opencl_in_cuda, name, translated(source, target.is_for_batch));
    std::array<int, 2> version = {};
    nvrtc("nvrtcVersion", version.data(), &version[1]);
    const std::string key = fmt::format("{}\n{}\nNVRTC {}\n", text, fmt::join(options, " "), fmt::join(version, "."));
    std::string ptx = read_cached(name, key);
    if (ptx.empty()) {
        std::vector<const char*> words(options.size());
        std::ranges::transform(options, words.begin(), &std::string::c_str);
        void* program = nullptr;
        nvrtc("nvrtcCreateProgram", &program, text.c_str(), "opencl_in_cuda.cuh", 0, nullptr, nullptr);
        const bool is_built = nvrtc("nvrtcCompileProgram", program, static_cast<int>(words.size()), words.data()) == 0;
        const std::string made = nvrtc.text(is_built ? "nvrtcGetPTX" : "nvrtcGetProgramLog", program);
        nvrtc("nvrtcDestroyProgram", &program);
        if (!is_built) {
            throw Error(Error::Kind::device,
                        fmt::format("the program {}.cl does not build for CUDA; NVRTC's log follows\n{}", name, made));
        }
        write_cached(name, key, ptx = gpu::without_negated_extremes(made));
    }
    return labelled_for(target.driver_version, std::move(ptx));
}

}  // namespace halation::cuda
