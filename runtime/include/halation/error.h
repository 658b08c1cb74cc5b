#pragma once

#include <stdexcept>
#include <string>

namespace halation {

/// The one exception that the library throws. `what()` names the cause and, where there is one, the remedy.
class Error : public std::runtime_error {
public:
    enum class Kind {
        usage,   ///< The request makes no sense, whatever the data.
        data,    ///< An image or a file is at fault, or memory ran out.
        device,  ///< A backend or an OpenCL device is missing or failed.
    };

    Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

    [[nodiscard]] Kind kind() const noexcept { return kind_; }

private:
    Kind kind_;
};

}  // namespace halation
