#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "halation/image.h"

namespace halation {

/// An OpenCL device with its context, queue and built programs. Copies share them.
class Device {
public:
    /// `selector` is an index or part of a name. Without one, a GPU on any platform is preferred to a CPU.
    [[nodiscard]] static Device open(std::string_view selector = {});

    [[nodiscard]] std::string name() const;

    struct State;

private:
    std::shared_ptr<State> state_;
};

/// Pixels in a device's memory.
class DeviceImage {};

}  // namespace halation
