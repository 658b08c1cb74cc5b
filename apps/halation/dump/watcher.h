#pragma once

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

}  // namespace halation::dump
