#include "dump/edits.h"

#include <algorithm>
#include <dtl/dtl.hpp>
#include <sstream>
#include <utility>

#include "core/words.h"
#include "inspect/readable/readable.h"
#include "messages.h"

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
std::string mismatch(const KernelSignature& edited, const KernelSignature& exact, const KernelSignature& readable) {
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

std::string unified_difference(std::string_view before, std::string_view after) {
    const auto lines_of = [](const std::string& text) {
        const std::vector<std::string_view> lines = split(text, "\n");
        return std::vector<std::string>(lines.begin(), lines.end());
    };
    dtl::Diff<std::string> lines(lines_of(as_typed(before)), lines_of(as_typed(after)));
    lines.onHuge();
    lines.compose();
    lines.composeUnifiedHunks();
    std::ostringstream text;
    lines.printUnifiedFormat(text);
    return text.str();
}

}  // namespace

std::vector<trace::Misfit> misfits_of(const SourceFile& edit, std::string_view original) {
    const std::vector<KernelSignature> edited = inspect::kernel_signatures(edit.text);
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
                complaint = mismatch(kernel, exact[index], readable.at(index));
            }
        }
        if (!complaint.empty()) {
            misfits.push_back(
                {name, fmt::format("{} does not fit: {}; make a new dump, and keep its kernels' names and arguments",
                                   edit.path.string(), complaint)});
        }
    }
    return misfits;
}

Edits::Edits(const fs::path& folder) : folder_(folder) {
    if (!fs::is_directory(folder)) {
        throw Error(
            Error::Kind::data,
            fmt::format("--opencl-source {}: there is no such folder; --dump-opencl makes one", folder.string()));
    }
    programs_ = source_files_in(folder);
    for (const auto& [name, program] : programs_) {
        files_[name] = {program.to_build()};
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
    File& chosen = file->second;
    if (chosen.as_dumped && !chosen.is_edited) {
        return std::string(original);
    }
    if (is_new && !chosen.as_dumped) {
        const std::optional<SourceFile>& readable = programs_.at(program).readable;
        if (readable && as_typed(chosen.text) == as_typed(original)) {
            // Unedited, it gives the same bytes.
            chosen = {*readable};
        } else if (readable && programs_.at(program).exact) {
            say("note",
                fmt::format("{} does not record which form of {} was edited; going by the files' times, {} runs",
                            folder_.string(), program, chosen.path.filename().string()));
        }
    }
    if (!std::exchange(chosen.is_used, true) && chosen.text != original) {
        misfits_[program] = misfits_of(chosen, original);
    }
    return chosen.text;
}

std::string Edits::difference(const std::string& program, std::string_view original) const {
    const auto file = files_.find(program);
    if (file == files_.end() || (file->second.as_dumped && !file->second.is_edited)) {
        return "";
    }
    // Either file may have started as the readable form.
    const std::optional<SourceFile>& readable = programs_.at(program).readable;
    const std::string of_exact = unified_difference(original, file->second.text);
    const std::string of_readable = unified_difference(
        readable && readable->as_dumped ? *readable->as_dumped : inspect::readable_source(original), file->second.text);
    return of_readable.size() < of_exact.size() ? of_readable : of_exact;
}

}  // namespace halation::dump
