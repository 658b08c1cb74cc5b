#pragma once

#include <filesystem>
#include <string>

#include "inspect/extract.h"

namespace halation::inspect {

struct CheckRequest {
    std::string device;
    bool prints_facts = true;
    std::filesystem::path binary = {};  ///< Where the driver's binary goes, if anywhere.
};

/// Builds in a forked child, so that a driver's crash is an error like any other. The caller must not have opened a
/// device or started threads. Returns false after the child has reported a failure itself.
[[nodiscard]] bool check_in_child(const ProgramSource& program, const CheckRequest& request);

}  // namespace halation::inspect
