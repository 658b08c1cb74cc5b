#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "io/files.h"
#include "opencl/observer.h"

namespace halation::dump {

struct BuiltProgram {
    std::string name;
    std::string source;
    std::string options = {};
    double milliseconds = 0;
};

/// A transfer whose bytes lie at `offset` of the data file.
struct Copy {
    bool to_device;
    int buffer;
    std::string what;
    std::size_t bytes;
    std::uint64_t offset;
    double milliseconds;
};

using Event = std::variant<Copy, opencl::Launch>;

/// The OpenCL calls of a run, in their order.
struct Recording {
    std::vector<BuiltProgram> programs;
    std::vector<std::size_t> buffer_bytes;
    std::vector<Event> events;

    [[nodiscard]] const BuiltProgram& program(const std::string& name) const;
};

/// Records a context's calls, and builds edited source where there is some.
class Recorder final : public opencl::Observer {
public:
    /// Either may be empty: `edits` holds NAME.cl files, and `data` receives the bytes of all transfers.
    Recorder(std::filesystem::path edits, const std::filesystem::path& data);

    std::string source_to_build(const std::string& program, std::string_view embedded) override;
    void built(const std::string& program, const std::string& options, double milliseconds) override;
    void created(int buffer, std::size_t bytes) override;
    void transferred(const opencl::Transfer& transfer) override;
    void launched(const opencl::Launch& launch) override;

    [[nodiscard]] const Recording& recording() const { return recording_; }
    void commit_data();

private:
    std::filesystem::path edits_;
    std::optional<io::OutputFile> data_;
    std::uint64_t data_bytes_ = 0;
    Recording recording_;
};

/// A kernel's argument as its source declares it, with the value that a launch gave it.
struct ShownArgument {
    std::string name;
    std::string type;
    std::string address_space;
    std::string value;  ///< A number, "buffer N" or "N bytes".
};

[[nodiscard]] std::vector<ShownArgument> shown_arguments(const Recording& recording, const opencl::Launch& launch);

}  // namespace halation::dump
