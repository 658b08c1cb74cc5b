#pragma once

#include <exception>
#include <list>
#include <mutex>
#include <set>
#include <thread>

#include "dump/edits.h"
#include "dump/recorder.h"
#include "trace/channel.h"

namespace halation::dump {

/// A traced program's name: its first kernel's Func or name, and a digest of its source. The digest leaves out comments
/// and the numbers of Halide's temporaries, which depend on what else the process has compiled.
[[nodiscard]] std::string program_name(const trace::NewProgram& source);

/// Listens to the layers in traced processes, each on its own thread, and passes their calls to a recorder.
class Tracer {
public:
    Tracer(Recorder& recorder, Edits& edits);
    Tracer(const Tracer&) = delete;
    Tracer& operator=(const Tracer&) = delete;
    ~Tracer();

    /// What a layer needs to connect.
    [[nodiscard]] const std::string& socket_name() const { return name_; }

    struct Outcome {
        std::size_t processes = 0;
        std::size_t still_running = 0;
        /// Messages on edits that were refused or did not build.
        std::set<std::string> refusals = {};
    };
    /// Takes in what has been sent so far, and stops. Throws if the recorder failed, as on a full disk.
    Outcome finish();

private:
    struct Process {
        explicit Process(int socket) : channel(socket) {}

        trace::Channel channel;
        std::thread reader;
        bool has_ended = false;
    };

    void accept_processes();
    void read_from(Process& process);
    void take(trace::Message& message, trace::Channel& channel);
    void stop();

    Recorder& recorder_;
    Edits& edits_;
    std::string name_;
    trace::Channel listener_;
    std::thread acceptor_;
    /// Guards all below, the recorder and the edits.
    std::mutex mutex_;
    std::list<Process> processes_;
    Outcome outcome_;
    std::exception_ptr failure_;
};

}  // namespace halation::dump
