#pragma once

#include <string_view>

#include "dispatch/table.h"
#include "opencl/lane.h"

namespace halation::opencl {

/// The program that moves a volume's planes on the device.
inline constexpr std::string_view copy_planes_name = "copy_planes";
[[nodiscard]] std::string_view copy_planes_source();

/// Makes whole planes of a volume. Each input is uploaded once, and only the result comes back.
void run_slab(const CallTable& table, Lane& lane, std::span<const halation_view> inputs, const halation_view& output,
              Report& report);

}  // namespace halation::opencl
