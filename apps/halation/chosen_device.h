#pragma once

#include "command_line.h"
#include "dump/watcher.h"

namespace halation {

/// The device that `--device` names, watched where `--dump-opencl` or `--opencl-source` asks for that.
class ChosenDevice {
public:
    /// Opens nothing unless `backend` is `opencl`.
    ChosenDevice(const CommandLine& line, Backend backend);

    [[nodiscard]] const std::optional<Device>& device() const { return device_; }
    /// Writes the dump, if one was asked for, and names the edits that the run did not need.
    void finish() const;

private:
    std::shared_ptr<dump::Watcher> watcher_;
    std::optional<Device> device_;
};

}  // namespace halation
