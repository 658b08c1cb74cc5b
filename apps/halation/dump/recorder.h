#pragma once

#include <filesystem>
#include <optional>
#include <unordered_map>

#include "dump/recording.h"
#include "inspect/readable/host_code.h"
#include "io/files.h"

namespace halation::dump {

inline constexpr int default_replay_mib = 1024;
/// The C compiler needs about a second for each thousand.
inline constexpr std::size_t most_replayed_events = 20'000;
inline constexpr std::size_t most_listed_events = 100'000;

/// Turns OpenCL calls into a recording and a dump, whether they come from a traced program or from Halation's own
/// runtime. One thread at a time may use it.
class Recorder {
public:
    /// Keeps no data.
    Recorder() = default;
    /// Makes the folder of a dump. Throws if it holds a dump whose edits cannot be told.
    explicit Recorder(const std::filesystem::path& folder, int replay_mib = default_replay_mib);

    /// `built` is the source itself, or the edit that takes its place.
    void add(const std::string& name, const trace::NewProgram& source, const std::string& built);
    void add(trace::Build build);
    void add(const trace::Queue& queue);
    void add(trace::Command command);
    void add(const std::vector<trace::Timing>& timings);

    /// Takes the formulas of the programs' arguments from it. Returns how many kernels it describes.
    std::size_t add(const inspect::HostCode& host);

    /// Drops the commands so far, as those of a warm-up. Only for a recorder that writes no dump and awaits no times.
    void forget_commands();

    [[nodiscard]] const Recording& recording() const { return recording_; }
    [[nodiscard]] const std::string& name_of(trace::Id program) const;
    /// How many more bytes of transfers a replay can take.
    [[nodiscard]] std::uint64_t room() const {
        return data_ && recording_.replay_limit.empty() ? limit_ - data_bytes_ : 0;
    }
    /// Writes the dump, if there is to be one.
    void finish();

private:
    struct Awaited {
        Total* total;
        std::size_t event;
    };

    // Each of these turns an action's ids into indexes, and returns the total that it counts towards, if any. They
    // throw a `Gap` for an action that uses something whose making was not recorded.
    Total* take(trace::Allocation& allocation);
    Total* take(trace::Release& release);
    Total* take(trace::Transfer& transfer);
    Total* take(trace::Copy& copy);
    Total* take(trace::Fill& fill);
    Total* take(trace::Launch& launch);
    Total* take(trace::Gap& gap);
    [[nodiscard]] std::size_t index_of(trace::Id buffer, const std::string& call) const;
    /// Of the newest event, which need not be a transfer.
    void add_to_replay(const trace::Transfer* transfer);

    std::filesystem::path folder_;
    std::optional<io::OutputFile> data_;
    std::uint64_t limit_ = 0;
    std::uint64_t data_bytes_ = 0;
    std::uint32_t data_crc_ = 0;
    Recording recording_;
    std::unordered_map<trace::Id, std::size_t> programs_;
    std::unordered_map<trace::Id, std::size_t> builds_;
    std::unordered_map<trace::Id, std::size_t> queues_;
    std::unordered_map<trace::Id, std::size_t> buffers_;
    std::unordered_map<trace::Id, Awaited> awaited_;
    /// By buffer index.
    std::unordered_map<std::size_t, std::string> small_uploads_;
};

}  // namespace halation::dump
