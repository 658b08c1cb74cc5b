# It needs no image codec, so that the Python package can carry it.
add_executable(halation_compiler c_interface.cpp lifetime.cpp main.cpp shared_library.cpp toolchain.cpp
               ../../generators/compiled.cpp ../common/messages.cpp ../../runtime/io/files.cpp)
set_target_properties(halation_compiler PROPERTIES OUTPUT_NAME halation-compile EXPORT_NAME compiler
                      UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 5)
target_include_directories(halation_compiler PRIVATE .. ../common)
target_link_libraries(halation_compiler PRIVATE halation_algorithms halation_planning)

# Halide would take longer to compile its runtime again than to compile most programs.
add_dependencies(halation_compiler halation_halide_runtime)
target_compile_definitions(halation_compiler PRIVATE HALATION_RUNTIME_LIBRARY="$<TARGET_FILE:halation_halide_runtime>")

get_target_property(halide_headers Halide::Runtime HEADER_DIRS)
halation_embed(halation_compiler halide_runtime_header "${halide_headers}/HalideRuntime.h")
halation_embed(halation_compiler hysteresis_source ../../runtime/cpu/hysteresis.c)
halation_embed(halation_compiler hysteresis_header ../../runtime/cpu/hysteresis.h)
halation_embed(halation_compiler filter_header filter.h.in)
halation_embed(halation_compiler filter_source filter.c.in)
halation_embed(halation_compiler tile_memory_source tile_memory.c.in)
halation_embed(halation_compiler hooks_header ../../runtime/jit/hooks.h)
halation_embed(halation_compiler hooks_source hooks.c.in)
