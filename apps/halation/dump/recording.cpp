#include "dump/recording.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "inspect/signatures.h"
#include "messages.h"
#include "whole_files.h"

namespace halation::dump {
namespace {

std::string number_of(const std::vector<std::byte>& bytes, std::string_view type) {
    const auto as = [&]<typename Number>(Number number) {
        std::memcpy(&number, bytes.data(), std::min(bytes.size(), sizeof number));
        return number;
    };
    if (type == "float" || type == "double") {
        return type == "float" ? fmt::format("{}", as(0.0F)) : fmt::format("{}", as(0.0));
    }
    if (type.starts_with('u')) {
        return std::to_string(as(std::uint64_t{}));
    }
    return std::to_string(bytes.size() == 8   ? as(std::int64_t{})
                          : bytes.size() == 4 ? as(std::int32_t{})
                          : bytes.size() == 2 ? as(std::int16_t{})
                                              : as(std::int8_t{}));
}

}  // namespace

const BuiltProgram& Recording::program(const std::string& name) const {
    return *std::ranges::find(programs, name, &BuiltProgram::name);
}

Recorder::Recorder(std::filesystem::path edits, const std::filesystem::path& data) : edits_(std::move(edits)) {
    if (!data.empty()) {
        data_.emplace(data);
    }
}

std::string Recorder::source_to_build(const std::string& program, std::string_view embedded) {
    const std::filesystem::path edited = edits_ / (program + ".cl");
    const bool is_edited = !edits_.empty() && std::filesystem::exists(edited);
    if (!edits_.empty() && !is_edited) {
        say("note", fmt::format("there is no {}, so the built-in source of that program runs", edited.string()));
    }
    std::erase_if(recording_.programs, [&](const BuiltProgram& failed) { return failed.name == program; });
    return recording_.programs
        .emplace_back(BuiltProgram{program, is_edited ? read_text_file(edited) : std::string(embedded)})
        .source;
}

void Recorder::built(const std::string& /*program*/, const std::string& options, double milliseconds) {
    recording_.programs.back().options = options;
    recording_.programs.back().milliseconds = milliseconds;
}

void Recorder::created(int /*buffer*/, std::size_t bytes) {
    recording_.buffer_bytes.push_back(bytes);
}

void Recorder::transferred(const opencl::Transfer& transfer) {
    recording_.events.emplace_back(Copy{transfer.to_device, transfer.buffer, transfer.what, transfer.bytes.size(),
                                        data_bytes_, transfer.milliseconds});
    if (data_) {
        data_->write(transfer.bytes.data(), transfer.bytes.size());
        data_bytes_ += transfer.bytes.size();
    }
}

void Recorder::launched(const opencl::Launch& launch) {
    recording_.events.emplace_back(launch);
}

void Recorder::commit_data() {
    if (data_) {
        data_->commit();
    }
}

std::vector<ShownArgument> shown_arguments(const Recording& recording, const opencl::Launch& launch) {
    const std::vector<inspect::KernelSignature> kernels =
        inspect::kernel_signatures(recording.program(launch.program).source);
    const auto kernel = std::ranges::find(kernels, launch.kernel, &inspect::KernelSignature::name);
    std::vector<ShownArgument> shown;
    for (std::size_t index = 0; index <= launch.arguments.size(); ++index) {
        const inspect::Parameter parameter = kernel != kernels.end() && index < kernel->parameters.size()
                                                 ? kernel->parameters[index]
                                                 : inspect::Parameter{};
        const opencl::Launch::Argument* argument = index < launch.arguments.size() ? &launch.arguments[index] : nullptr;
        shown.push_back({parameter.name, parameter.type, parameter.address_space,
                         argument == nullptr ? fmt::format("{} bytes", launch.local_bytes)
                         : argument->buffer  ? fmt::format("buffer {}", *argument->buffer)
                                             : number_of(argument->value, parameter.type)});
    }
    return shown;
}

}  // namespace halation::dump
