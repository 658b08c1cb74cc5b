#pragma once

#include "opencl/driver.h"
#include "replay/reading.h"

namespace halation::replay {

/// Makes a stored run's calls one by one, with buffers of its own, and with either form of its programs.
class Player {
public:
    /// Builds the programs. Throws, with the driver's log, if one does not build. Both arguments must outlive it.
    Player(const opencl::Context& context, const StoredRun& stored, bool takes_edits);

    /// Events must come in their order, from the first. Returns what a download brings.
    std::string play(std::size_t event);
    /// All of a buffer, as it is now.
    [[nodiscard]] std::string contents_of(std::size_t buffer) const;
    /// Waits for the device, and frees the buffers. Returns each launch's milliseconds, by event.
    std::map<std::size_t, double> finish();

private:
    void play(const trace::Allocation& made);
    void play(const trace::Release& release);
    void play(const trace::Transfer& transfer);
    void play(const trace::Copy& copy);
    void play(const trace::Fill& fill);
    void play(const trace::Launch& launch);
    void play(const trace::Gap& /*gap*/) {}

    struct Program {
        std::string name;
        opencl::Owned<cl_program> handle;
        std::map<std::string, opencl::Owned<cl_kernel>> kernels = {};
    };

    const opencl::Context& context_;
    cl_command_queue queue_;
    const StoredRun& stored_;
    /// By build, and then by name.
    std::vector<Program> programs_;
    std::vector<opencl::Owned<cl_mem>> buffers_;
    std::map<std::size_t, opencl::Owned<cl_event>> launches_;
    std::size_t event_ = 0;
    std::size_t data_offset_ = 0;
    std::string downloaded_;
};

}  // namespace halation::replay
