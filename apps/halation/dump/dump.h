#pragma once

#include "command_line.h"
#include "dump/recording.h"
#include "halation/filter.h"

namespace halation::dump {

/// The device that `--device` names, watched where `--dump-opencl` or `--opencl-source` asks for that.
class ChosenDevice {
public:
    /// Opens nothing unless `backend` is `opencl`.
    ChosenDevice(const CommandLine& line, Backend backend);

    [[nodiscard]] const std::optional<Device>& device() const { return device_; }
    /// Writes the dump, if one was asked for.
    void finish() const;

private:
    std::filesystem::path folder_;
    std::shared_ptr<Recorder> recorder_;
    std::optional<Device> device_;
};

/// A context of its own, whose calls `recorder` sees.
[[nodiscard]] Device open_recorded(std::string_view selector, std::shared_ptr<Recorder> recorder);

/// A C program that makes the same calls, reading NAME.cl and replay.bin from its working folder.
[[nodiscard]] std::string replay_source(const Recording& recording, const std::string& device_name);

}  // namespace halation::dump
