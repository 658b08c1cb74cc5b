#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

/// OpenCL calls as plain data. The layer in a traced process makes these, and so does Halation's own runtime; one
/// recorder takes both. A type that is more than plain bytes lists its members in `fields`, for the channel.
namespace halation::trace {

/// Names a program, buffer, queue or command among all traced processes. Unlike a handle, it is never used again.
/// 0 names nothing.
using Id = std::uint64_t;
using Triple = std::array<std::uint64_t, 3>;

/// Uploads up to this size always carry their bytes, since they may be a kernel's weights.
inline constexpr std::uint64_t small_upload_bytes = 1024;

/// A box of a buffer in bytes, rows and slices, as the `Rect` calls give it. A plain range has pitches of 0.
struct Region {
    Triple origin = {};
    Triple size = {};
    std::uint64_t row_pitch = 0;
    std::uint64_t slice_pitch = 0;

    [[nodiscard]] static Region range(std::uint64_t offset, std::uint64_t bytes) {
        return {{offset, 0, 0}, {bytes, 1, 1}};
    }
    [[nodiscard]] std::uint64_t bytes() const { return size[0] * size[1] * size[2]; }
};

/// A sub-buffer has a `parent`, in which it starts at `origin`.
struct Allocation {
    Id buffer = 0;
    std::uint64_t bytes = 0;
    Id parent = 0;
    std::uint64_t origin = 0;
};

struct Release {
    Id buffer = 0;
};

/// Bytes that go between the host and a buffer, by a copy, by mapping, or as a new buffer's contents.
struct Transfer {
    bool to_device = true;
    Id buffer = 0;
    Region region = {};
    std::string what = {};
    std::string data = {};  ///< Packed, or empty where it was not kept.

    auto fields() { return std::tie(to_device, buffer, region, what, data); }
};

struct Copy {
    Id from = 0;
    Id to = 0;
    Region source = {};
    Region target = {};
};

struct Fill {
    Id buffer = 0;
    Region region = {};
    std::string pattern = {};

    auto fields() { return std::tie(buffer, region, pattern); }
};

struct Argument {
    /// `opaque` is an image, a sampler, a pipe or a pointer to shared virtual memory.
    enum class Kind : std::uint8_t { opaque, scalar, buffer, local } kind = Kind::opaque;
    std::uint64_t number = 0;  ///< The buffer, or the bytes of local memory.
    std::string bytes = {};    ///< Of a scalar.

    auto fields() { return std::tie(kind, number, bytes); }
};

struct Launch {
    Id program = 0;
    std::string kernel = {};
    std::vector<Argument> arguments = {};
    std::vector<std::uint64_t> global_size = {};
    std::vector<std::uint64_t> local_size = {};  ///< Empty where the driver chooses.
    std::vector<std::uint64_t> offset = {};      ///< Empty for none.

    auto fields() { return std::tie(program, kernel, arguments, global_size, local_size, offset); }
};

/// A call that a replay cannot repeat.
struct Gap {
    std::string call = {};
    std::string reason = {};

    auto fields() { return std::tie(call, reason); }
};

using Action = std::variant<Allocation, Release, Transfer, Copy, Fill, Launch, Gap>;

/// The system's steady clock, which all times are on.
[[nodiscard]] inline double now_ms() {
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// One step of a run. It has an `id` if a `Timing` is to follow.
struct Command {
    Action action = {};
    Id id = 0;
    Id queue = 0;
    double start_ms = 0;
    double milliseconds = 0;

    auto fields() { return std::tie(action, id, queue, start_ms, milliseconds); }
};

/// When the device really ran a command.
struct Timing {
    Id command = 0;
    double start_ms = 0;
    double milliseconds = 0;
};

struct Queue {
    Id queue = 0;
    std::string device = {};

    auto fields() { return std::tie(queue, device); }
};

/// The recorder answers a program that is text with a `Verdict`.
struct NewProgram {
    /// `other` is made of intermediate language, of built-in kernels, or by linking, and has no bytes.
    enum class Form : std::uint8_t { text, binary, other };

    Id program = 0;
    Form form = Form::text;
    std::string bytes = {};

    auto fields() { return std::tie(program, form, bytes); }
};

struct Build {
    Id program = 0;
    std::string options = {};
    double milliseconds = 0;
    bool failed = false;
    std::string log = {};

    auto fields() { return std::tie(program, options, milliseconds, failed, log); }
};

/// A kernel that an edit has dropped or given other arguments. A process that asks for it is given an error, and sends
/// this back.
struct Misfit {
    std::string kernel = {};
    std::string complaint = {};

    auto fields() { return std::tie(kernel, complaint); }
};

/// From a traced process to the recorder.
using Message = std::variant<Command, std::vector<Timing>, Queue, NewProgram, Build, Misfit>;

/// The recorder's first words to each process.
struct Welcome {
    Id next_id = 0;          ///< The process counts up from here.
    std::uint64_t room = 0;  ///< How many bytes of transfers the recorder still wants.
};

struct Verdict {
    std::string text = {};  ///< What to build.
    std::vector<Misfit> misfits = {};

    auto fields() { return std::tie(text, misfits); }
};

}  // namespace halation::trace
