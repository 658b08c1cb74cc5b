#include "compile/interface.h"

#include <dlfcn.h>
#include <fmt/ranges.h>

#include <array>

#include "driver/processor.h"

namespace halation::compile {
namespace {

void check_name(const std::string& name) {
    constexpr std::string_view keywords =
        " alignas alignof and asm auto bool break case catch char class const constexpr continue default delete do "
        "double else enum "
        "explicit export extern false float for friend goto if inline int long main mutable namespace new not nullptr "
        "operator or "
        "private protected public register requires restrict return short signed sizeof static struct switch template "
        "this throw "
        "true try typedef typename typeof union unsigned using virtual void volatile while xor NULL linux unix ";
    constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    if (name.find_first_of(letters) != 0 || name.size() > 100 ||
        name.find_first_not_of(std::string(letters) + "0123456789_") != std::string::npos) {
        throw Error(Error::Kind::usage,
                    fmt::format("--name: {} is not a C identifier; use letters, digits and _, with a letter first",
                                in_quotes(name)));
    }
    if (keywords.find(" " + name + " ") != std::string_view::npos || name.ends_with("_t") ||
        name.starts_with("halide_") || name.starts_with("halation") || dlsym(RTLD_DEFAULT, name.c_str()) != nullptr) {
        throw Error(
            Error::Kind::usage,
            fmt::format("--name: {} is taken by C, C++ or one of their libraries; choose another", in_quotes(name)));
    }
}

std::vector<CImage> c_images(const std::string& name, const Recipe& recipe, const Plan& plan) {
    std::vector<CImage> images = {{0, "in", "in_stride"}};
    for (const std::string& further : recipe.further_images()) {
        const int value = static_cast<int>(images.size());
        const bool has_any_size = plan[value].size_rule != 0;
        images.push_back({value, "with_" + further, "stride_of_" + further, has_any_size ? "width_of_" + further : "",
                          has_any_size ? "height_of_" + further : ""});
    }
    const std::vector<int> outputs = plan.outputs();
    images.push_back({outputs.front(), "out", "out_stride", "", "", name + "_output_size"});
    for (std::size_t index = 1; index < outputs.size(); ++index) {
        const std::string &written = recipe.outputs()[index].name, own = program::as_identifier(written),
                          function = fmt::format("{}_{}_size", name, own);
        if (std::ranges::count(images, function, &CImage::size_function) != 0) {
            throw Error(Error::Kind::usage, fmt::format("two functions would be called {}; rename the output {}",
                                                        function, in_quotes(written)));
        }
        images.push_back({outputs[index], "to_" + own, "stride_to_" + own, "", "", function});
    }
    return images;
}

/// `pattern` filled in with the width and the height of `in`, and `with_further` of each input of any size.
std::string for_sizes(const Interface& interface, bool with_further, std::string_view pattern) {
    std::string text = fmt::format(fmt::runtime(pattern), "width", "height");
    for (const CImage& image : interface.images) {
        text +=
            with_further && !image.width.empty() ? fmt::format(fmt::runtime(pattern), image.width, image.height) : "";
    }
    return text;
}

/// `pattern` filled in with the C name of each param.
std::string for_params(const Interface& interface, std::string_view pattern) {
    std::string text;
    for (const program::Param& param : interface.params) {
        text += fmt::format(fmt::runtime(pattern), param_name(param.name));
    }
    return text;
}

/// Of the functions that filter. `handle` is the type of each image, or else "" for pointers to samples.
std::string parameters_of(const Interface& interface, std::string_view handle = "") {
    std::string text;
    for (const CImage& image : interface.images) {
        const std::string pointer = fmt::format("{}{}*", image.is_output() ? "" : "const ",
                                                c_type_of(interface.plan()[image.value].shape.type));
        text += fmt::format("{} {}, ptrdiff_t {}, ", handle.empty() ? pointer : handle, image.pointer, image.stride);
        text += image.width.empty() ? "" : fmt::format("int {}, int {}, ", image.width, image.height);
    }
    return text + "int width, int height" + for_params(interface, ", float {}");
}

/// Defines `request`, and returns what `call` does.
std::string body_for(const Interface& interface, bool has_images, bool with_further, const std::string& call) {
    std::string images;
    for (const CImage& image : interface.images) {
        images += fmt::format("{{{}, {}}}, ", image.pointer, image.stride);
    }
    return fmt::format(
        "    const struct halation_size sizes[] = {{{}}};\n"
        "    const struct halation_request request = {{&halation_filter, sizes, sizeof sizes / sizeof *sizes, {}}};\n"
        "    return {};\n",
        for_sizes(interface, with_further, "{{{{{}, {}, 1}}}}, "),
        has_images ? fmt::format("(const struct halation_image[]){{{}}}, (const float[]){{{}0}}", images,
                                 for_params(interface, "{}, "))
                   : "NULL, NULL",
        call);
}

CFunction buffer_function(const Interface& interface, Backend backend, bool is_first) {
    std::string parameters = "void* user_context", buffers;
    for (const CImage& image : interface.images) {
        const std::string name =
            image.pointer == "in" || image.pointer == "out" ? image.pointer + "put" : image.pointer;
        parameters +=
            (image.pointer == "out" ? for_params(interface, ", float {}") : "") + ", struct halide_buffer_t* " + name;
        buffers += name + ", ";
    }
    return {"int", entry_point(interface.name, backend), parameters,
            is_first
                ? "For Halide's buffers, with the instructions of at most one backend. A buffer is a whole image in "
                  "the host's memory, with two dimensions that start at 0: the samples of a row, and the rows."
                : "",
            fmt::format("    (void)user_context;\n    return halation_shared_run_buffers(&halation_filter, (struct "
                        "halide_buffer_t* const[]){{{}}}, (const float[]){{{}0}}, {});\n",
                        buffers, for_params(interface, "{}, "), interface.system.instruction_sets_of(backend).back())};
}

}  // namespace

Interface::Interface(std::string own_name, const CodeRequest& wanted, System own_system,
                     const std::string& backend_list)
    : name(std::move(own_name)), system(own_system), request(wanted.planning) {
    check_name(name);
    backends = system.backends_for(backend_list);
    recipe = Recipe::read(wanted.source);
    pieces = pieces_of(wanted);
    images = c_images(name, recipe, plan());
    params = recipe.free_params();
}

std::vector<CFunction> Interface::functions() const {
    const std::string parameters = parameters_of(*this);
    const auto running = [&](const std::string& call) { return body_for(*this, true, true, call); };
    const auto on_cpu = [&](std::string_view call) {
        return running(fmt::format("halation_shared_run(&request, {}, {})", call, halation_instruction_sets - 1));
    };
    const std::string on_opencl = running("halation_shared_run_opencl(&request)");
    std::vector<CFunction> all;
    if (!system.is_freestanding) {
        all.push_back({"int", name, parameters,
                       has_cpu() ? "Filters on the CPU, with threads and memory of its own." : "Filters on OpenCL.",
                       has_cpu() ? on_cpu("NULL") : on_opencl});
    }
    if (has_cpu()) {
        all.push_back({"int", name + "_with", "const halation_call* call, " + parameters,
                       system.is_freestanding
                           ? "Filters on the CPU. The call must have a workspace, and without a `parallel_for` it runs "
                             "on the caller's thread. The arguments describe the whole images, whatever the region."
                           : "The same, as `call` says. The arguments describe the whole images, whatever the region.",
                       on_cpu("call")});
        all.push_back(
            {"size_t", name + "_workspace_bytes",
             for_sizes(*this, memory_follows_inputs, "int {}, int {}, ") + "int threads",
             "The workspace for any region and params, where `in` has this size and the call these `threads`. "
             "An input that an output overlaps needs 8 bytes more than its packed rows have. Returns 0 for a "
             "size or a processor that is refused.",
             body_for(*this, false, memory_follows_inputs, "halation_shared_workspace_bytes(&request, threads)")});
    }
    if (has(Backend::opencl)) {
        all.push_back({"int", name + "_opencl", parameters,
                       "Filters on OpenCL, on a GPU if there is one. It copies the images there and back.", on_opencl});
        all.push_back(
            {"int", name + "_opencl_enqueue",
             "struct _cl_command_queue* queue, " + parameters_of(*this, "struct _cl_mem*"),
             "Puts the work into a cl_command_queue, and does not wait for it. Each image starts at the first "
             "byte of a cl_mem of that context, and its stride is positive.",
             running("halation_shared_enqueue(&request, queue)")});
        all.push_back(
            {"void", name + "_opencl_release", "void",
             "Frees the kernels and buffers that the filters keep between calls, and lets go of their contexts.",
             "    halation_shared_release_opencl();\n"});
    }
    const bool sizes_follow_inputs = std::ranges::any_of(plan().outputs(), [&](int value) {
        return pieces.front().planned.sizes.rules()[plan()[value].size_rule].follows_further_input != 0;
    });
    for (const CImage& image : std::span(images).subspan(plan().input_count())) {
        all.push_back({"int", image.size_function,
                       for_sizes(*this, sizes_follow_inputs, "int {}, int {}, ") + "int* out_width, int* out_height",
                       image.pointer == "out" ? "The size of each output, in pixels." : "",
                       body_for(*this, false, sizes_follow_inputs,
                                fmt::format("halation_shared_size(&request, {}, out_width, out_height)",
                                            &image - images.data()))});
    }
    all.push_back({"const char*", name + "_error_message", "int code", "A code in words.",
                   "    return halation_shared_message(code);\n"});
    for (const Backend backend : system.is_freestanding ? std::vector<Backend>() : backends) {
        if (backend != Backend::opencl) {
            all.push_back(buffer_function(*this, backend, all.back().result != "int"));
        }
    }
    return all;
}

std::string_view c_type_of(SampleType type) {
    constexpr std::array names = {"uint8_t", "uint16_t", "int16_t", "int32_t", "float", "double", "uint32_t"};
    return names.at(static_cast<std::size_t>(type));
}

std::string entry_point(const std::string& name, Backend backend) {
    return fmt::format("{}_halide_{}", name, name_of(backend));
}

}  // namespace halation::compile
