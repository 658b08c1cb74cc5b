#include "dump/edits.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "halation/error.h"
#include "inspect/readable/readable.h"
#include "messages.h"
#include "whole_files.h"

namespace halation::dump {
namespace {

namespace fs = std::filesystem;
using inspect::KernelSignature;
using inspect::Parameter;

/// What a launch depends on. A buffer may be `__global` or `__constant`, and local memory may be read as any type.
std::string passed_as(const Parameter& parameter) {
    return parameter.address_space == "__local" ? "local memory" : parameter.type;
}

/// Arguments may be renamed. But a name that belongs in another place, in the exact or the readable form, shows that
/// the edit expects the values in another order.
std::string difference(const KernelSignature& edited, const KernelSignature& exact, const KernelSignature& readable) {
    for (std::size_t index = 0; index < std::min(edited.parameters.size(), exact.parameters.size()); ++index) {
        const Parameter& found = edited.parameters[index];
        const Parameter& passed = exact.parameters[index];
        const bool is_moved = found.name != passed.name && found.name != readable.parameters[index].name &&
                              (std::ranges::count(exact.parameters, found.name, &Parameter::name) != 0 ||
                               std::ranges::count(readable.parameters, found.name, &Parameter::name) != 0);
        if (passed_as(found) != passed_as(passed) || is_moved) {
            return fmt::format("argument {} of the kernel {} is '{} {}', but the launch passes '{} {}'", index,
                               exact.name, passed_as(found), found.name, passed_as(passed), passed.name);
        }
    }
    return edited.parameters.size() == exact.parameters.size()
               ? ""
               : fmt::format("the kernel {} has {} arguments, but the launch passes {}", exact.name,
                             edited.parameters.size(), exact.parameters.size());
}

std::vector<trace::Misfit> misfits_of(const Edits::File& file, std::string_view original) {
    const std::vector<KernelSignature> edited = inspect::kernel_signatures(file.text);
    const std::vector<KernelSignature> exact = inspect::kernel_signatures(original);
    const std::vector<KernelSignature> readable = inspect::kernel_signatures(inspect::readable_source(original));
    std::vector<trace::Misfit> misfits;
    for (std::size_t index = 0; index < exact.size(); ++index) {
        const std::string& name = exact[index].name;
        // Source may have several kernels of one name, of which `#if` keeps one.
        std::string complaint = fmt::format("it lacks the kernel {}, which is launched{}", name,
                                            edited.empty() ? "" : ", and has " + edited.front().name);
        for (const KernelSignature& kernel : edited) {
            if (kernel.name == name && !complaint.empty()) {
                complaint = difference(kernel, exact[index], readable.at(index));
            }
        }
        if (!complaint.empty()) {
            misfits.push_back(
                {name, fmt::format("{} does not fit: {}; make a new dump, and keep its kernels' names and arguments",
                                   file.path.string(), complaint)});
        }
    }
    return misfits;
}

}  // namespace

Edits::Edits(const fs::path& folder) : folder_(folder) {
    if (!fs::is_directory(folder)) {
        throw Error(
            Error::Kind::data,
            fmt::format("--opencl-source {}: there is no such folder; --dump-opencl makes one", folder.string()));
    }
    for (const fs::path& path : fs::directory_iterator(folder)) {
        // Editors and macOS keep hidden files beside those that they have opened.
        if (path.extension() != ".cl" || path.filename().string().starts_with('.')) {
            continue;
        }
        if (path.stem().extension() != ".readable") {
            files_[path.stem()] = {path, read_text_file(path)};
            continue;
        }
        const fs::path exact = folder / path.stem().replace_extension(".cl");
        if (!fs::exists(exact) || fs::last_write_time(path) > fs::last_write_time(exact) + std::chrono::seconds(2)) {
            say("note",
                fmt::format("{} is not what runs; copy it to {} if it holds your edit", path.string(), exact.string()));
        }
    }
}

std::string Edits::source_for(const std::string& program, std::string_view original) {
    const bool is_new = misfits_.try_emplace(program).second;
    const auto file = files_.find(program);
    if (file == files_.end()) {
        if (is_new && !folder_.empty()) {
            say("note", fmt::format("there is no {}, so the built-in source of that program runs",
                                    (folder_ / (program + ".cl")).string()));
        }
        return std::string(original);
    }
    if (!std::exchange(file->second.is_used, true) && file->second.text != original) {
        misfits_[program] = misfits_of(file->second, original);
    }
    return file->second.text;
}

}  // namespace halation::dump
