#pragma once

#include <span>

#include "dump/recording.h"

/// Where a run's time on the device went. The summary of a trace, a replay and the report all show this.
namespace halation::profile {

/// What a kernel is measured against. Each is 0 where it is not known.
struct Yardstick {
    unsigned compute_units = 0;
    /// Of a copy between two buffers that no cache holds, counting the bytes read and those written.
    double copy_gigabytes_a_second = 0;
};

/// yardstick.cpp. Times a copy on the device of this name. Empty if that cannot be done here.
[[nodiscard]] Yardstick yardstick_of(const std::string& device);

struct Kernel {
    std::size_t program = 0;
    std::string name = {};
    std::uint64_t launches = 0;
    /// Of all its launches.
    double total_ms = 0;
    /// Of one launch.
    double least_ms = 0, median_ms = 0;
    /// Of all kernels' time, from 0 to 1.
    double share = 0;
    /// The sizes of its buffers over its time. A kernel that uses part of a buffer touches less.
    double gigabytes_a_second = 0;
    /// Why its longest launch cannot fill the device, if so.
    std::string remark = {};
    /// Its listed launches, as indexes of the events.
    std::vector<std::size_t> events = {};
};

/// Slowest first, by their total.
[[nodiscard]] std::vector<Kernel> kernels_of(const dump::Recording& run, const Yardstick& yardstick);
[[nodiscard]] double median_of(std::vector<double> numbers);
/// Explains the rates, beside that of a copy.
[[nodiscard]] std::string legend_of(const Yardstick& yardstick);

/// When each event ran, on an axis from 0 to 1. A program spends most of its time away from the device, so each pause
/// that is longer than all calls together is cut short.
struct Place {
    double start = 0, end = 0;
    bool follows_cut = false;
};
/// By event.
[[nodiscard]] std::vector<Place> places_of(const dump::Recording& run);

/// table.cpp. The kernels in columns. `heading` and `cells` make one more column, with a cell for each kernel.
[[nodiscard]] std::string table_of(const dump::Recording& run, std::span<const Kernel> kernels,
                                   std::string_view heading, std::span<const std::string> cells);
/// That table with a timeline, then the transfers, and what a replay lacks.
[[nodiscard]] std::string summary_of(const dump::Recording& run, const Yardstick& yardstick);

}  // namespace halation::profile
