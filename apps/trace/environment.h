#pragma once

/// The environment variables by which `halation trace` reaches into a program.
namespace halation::trace {

/// The paths of the layers that an OpenCL loader takes in, between colons.
inline constexpr const char* layers_variable = "OPENCL_LAYERS";
/// The name of the recorder's socket, which is in Linux's abstract namespace.
inline constexpr const char* socket_variable = "HALATION_TRACE_SOCKET";
/// The path of a loader that takes no layers, for the library that stands in front of it.
inline constexpr const char* loader_variable = "HALATION_TRACE_LOADER";

}  // namespace halation::trace
