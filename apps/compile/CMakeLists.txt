add_executable(halation_compiler c_interface.cpp main.cpp toolchain.cpp ../../generators/fuse.cpp)
set_target_properties(halation_compiler PROPERTIES OUTPUT_NAME halation-compile EXPORT_NAME compiler UNITY_BUILD ON)
target_link_libraries(halation_compiler PRIVATE halation_algorithms halation_tools)

get_target_property(halide_headers Halide::Runtime HEADER_DIRS)
halation_embed(halation_compiler halide_runtime_header "${halide_headers}/HalideRuntime.h")
halation_embed(halation_compiler hysteresis_source ../../runtime/dispatch/hysteresis.c)
halation_embed(halation_compiler filter_header filter.h.in)
halation_embed(halation_compiler filter_source filter.c.in)
