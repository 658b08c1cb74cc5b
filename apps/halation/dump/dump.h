#pragma once

#include "command_line.h"
#include "dump/edits.h"
#include "dump/recorder.h"
#include "halation/filter.h"
#include "opencl/observer.h"

namespace halation::dump {

/// Passes the calls of Halation's own runtime to a recorder, and has it build edited source where there is some.
class Watcher final : public opencl::Observer {
public:
    std::string source_to_build(const std::string& program, std::string_view embedded) override;
    void built(const std::string& program, const std::string& options, double milliseconds) override;
    void created(int buffer, std::size_t bytes) override;
    void transferred(const opencl::Transfer& transfer) override;
    void launching(const std::string& program, const std::string& kernel) override;
    void launched(const opencl::Launch& launch) override;

    Recorder recorder;
    Edits edits;

private:
    void add_finished(trace::Action action, double milliseconds);

    std::map<std::string, trace::Id> programs_;
};

/// A context of its own, whose calls `watcher` sees.
[[nodiscard]] Device open_watched(std::string_view selector, const std::shared_ptr<Watcher>& watcher);

/// The device that `--device` names, watched where `--dump-opencl` or `--opencl-source` asks for that.
class ChosenDevice {
public:
    /// Opens nothing unless `backend` is `opencl`.
    ChosenDevice(const CommandLine& line, Backend backend);

    [[nodiscard]] const std::optional<Device>& device() const { return device_; }
    /// Writes the dump, if one was asked for, and names the edits that the run did not need.
    void finish() const;

private:
    std::shared_ptr<Watcher> watcher_;
    std::optional<Device> device_;
};

}  // namespace halation::dump
