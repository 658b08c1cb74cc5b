#pragma once

#include <filesystem>
#include <iosfwd>
#include <optional>
#include <string>
#include <variant>

#include "halation/filter.h"

namespace halation::inspect {

/// A chain, planned as a run on this input would plan it.
struct ChainSubject {
    Chain chain;
    /// The chain as the user wrote it, for the report's title.
    std::string text;
    /// The report runs the chain on a generated image of this shape.
    Shape input = {.width = 1920, .height = 1080, .channels = 3, .type = SampleType::u8};
    std::optional<SampleType> type = {};
    View view = View::automatic;
};

/// What `halation inspect` was asked. With none of `check`, `binary` and `report`, it prints the source.
struct Request {
    /// A chain, or the file after `--from`.
    std::variant<ChainSubject, std::filesystem::path> subject;
    bool readable = false;
    bool check = false;
    std::optional<std::filesystem::path> binary = {};
    std::optional<std::filesystem::path> report = {};
    /// As `Device::open` takes it.
    std::string device = {};
};

/// Writes source and build facts to `out`, and remarks and the logs of failed builds to `notes`. Throws `Error`.
/// Programs are built in forked children, so the caller must not have opened an OpenCL device or started threads.
void run(const Request& request, std::ostream& out, std::ostream& notes);

}  // namespace halation::inspect
