#pragma once

#include "commands.h"
#include "dump/tracing.h"

namespace halation {

/// The device that `--device` names, watched where `--dump-opencl` or `--opencl-source` asks for that. This
/// object must outlive the runs on it.
class ChosenDevice {
public:
    /// Opens nothing unless `backend` is `opencl`.
    ChosenDevice(const CommandLine& line, Backend backend);

    [[nodiscard]] const std::optional<Device>& device() const { return device_; }
    /// Writes the dump, if one was asked for, and names the edits that the run did not need.
    void finish();

private:
    dump::Recorder recorder_;
    dump::Edits edits_;
    std::optional<Device> device_;
};

}  // namespace halation
