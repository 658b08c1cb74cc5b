#pragma once

#include <map>
#include <string>
#include <vector>

#include "dump/sources.h"
#include "inspect/readable/readable.h"
#include "trace/calls.h"

namespace halation::dump {

struct Program {
    std::string name;
    trace::NewProgram::Form form = trace::NewProgram::Form::text;
    std::string source = {};  ///< Or the binary.
    std::vector<inspect::KernelSignature> kernels = {};
    /// Before an edit took its place.
    std::string own_source = {};
    /// What a `.stmt` says of its kernels.
    inspect::Notes formulas = {};

    [[nodiscard]] std::string file_name() const {
        return name + (form == trace::NewProgram::Form::text ? ".cl" : ".bin");
    }
};

/// A command whose ids have become indexes: of `Recording::buffer_bytes` for a buffer, of `builds` for a program and of
/// `queue_devices` for the queue. A sub-buffer's `parent` is that index plus 1. A transfer's bytes are not in it: they
/// follow one another in the replay's data.
using Event = trace::Command;

struct Total {
    std::uint64_t count = 0;
    std::uint64_t bytes = 0;
    double milliseconds = 0;
};

struct KernelUse {
    Total total = {};
    trace::Launch first = {};
    /// By argument: what the host had put into small buffers before the first launch.
    std::map<std::size_t, std::string> tables = {};
};

/// The OpenCL calls of a run, in their order. The totals go on when the list of events is full.
struct Recording {
    std::vector<Program> programs;
    /// One program may be built several times, with other options. Each `program` is an index of `programs`.
    std::vector<trace::Build> builds;
    std::vector<std::string> queue_devices;
    std::vector<std::uint64_t> buffer_bytes;
    std::vector<Event> events;
    std::uint64_t unlisted_events = 0;

    /// A replay repeats this many of the events. If that is not all, `replay_limit` says which limit was reached.
    std::size_t replayed_events = 0;
    std::string replay_limit;

    /// By program and kernel.
    std::map<std::pair<std::size_t, std::string>, KernelUse> kernels;
    Total uploads;
    Total downloads;
    Total device_copies;
    /// By call and reason.
    std::map<std::pair<std::string, std::string>, std::uint64_t> gaps;

    [[nodiscard]] const Program& program_of(const trace::Launch& launch) const {
        return programs[builds[launch.program].program];
    }
    /// That of the first launch, or else of the first queue.
    [[nodiscard]] std::string device() const;
};

/// A kernel's argument as its source declares it, with the value that a launch gave it.
struct ShownArgument : inspect::Parameter {
    std::string value;  ///< Numbers, "buffer N" or "N bytes".
};

[[nodiscard]] std::vector<ShownArgument> shown_arguments(const Recording& recording, const trace::Launch& launch);
/// Empty if a replay can repeat it.
[[nodiscard]] std::string why_not_replayable(const Recording& recording, const trace::Launch& launch);
[[nodiscard]] std::uint64_t local_bytes(const trace::Launch& launch);
/// Such as "64 x 32 work-items in groups of 8 x 8".
[[nodiscard]] std::string work_sizes(const trace::Launch& launch);
/// For the comments of a program's readable form: its kernels' work sizes and tables in this run.
[[nodiscard]] inspect::Notes notes_on(const Recording& recording, const std::string& program);
/// Such as "1 launch" or "2 launches".
[[nodiscard]] std::string counted(std::uint64_t count, std::string_view one, std::string_view several);
/// The text of launches.json. `data_crc` is the CRC-32 of replay.bin.
[[nodiscard]] std::string launches_json(const Recording& recording, std::uint32_t data_crc);
/// A C program that makes the same calls, reading the programs and replay.bin from its working folder. It knows the
/// `sources` by their digests.
[[nodiscard]] std::string replay_source(const Recording& recording, const std::map<std::string, DumpedSource>& sources);
/// FNV-1a, which unlike std::hash is the same in every build, and short enough for replay.c.
[[nodiscard]] std::uint32_t digest_of(std::string_view bytes);

}  // namespace halation::dump
