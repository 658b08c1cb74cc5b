# It needs no image codec, so that the Python package can carry it.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(halation_compiler ${sources} ../common/messages.cpp ../../runtime/dispatch/keeping.cpp
               ../../runtime/dispatch/opencl_text.cpp ../../runtime/dispatch/passes.cpp ../../runtime/dispatch/table.cpp
               ../../runtime/io/files.cpp)
set_target_properties(halation_compiler PROPERTIES OUTPUT_NAME halation-compile EXPORT_NAME compiler
                      UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10)
target_include_directories(halation_compiler PRIVATE .. ../common)
target_link_libraries(halation_compiler PRIVATE halation_algorithms halation_planning Halide::Runtime)

# For --jit. Halide would take longer to compile its runtime again than to compile most programs.
add_dependencies(halation_compiler halation_halide_runtime)
target_compile_definitions(halation_compiler PRIVATE HALATION_RUNTIME_LIBRARY="$<TARGET_FILE:halation_halide_runtime>")

# Embeds files of runtime/ as one text of C that includes none of ours. Each header must stand before its readers.
function(_halation_embed_joined name start)
    set(joined "${start}")
    foreach (part IN LISTS ARGN)
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/runtime/${part}")
        file(READ "${PROJECT_SOURCE_DIR}/runtime/${part}" text)
        string(REGEX REPLACE "#(pragma once|include \"[A-Za-z_./]+\")\n" "" text "${text}")
        string(APPEND joined "\n${text}")
    endforeach ()
    set(file "${CMAKE_CURRENT_BINARY_DIR}/${name}.c")
    file(WRITE "${file}.new" "${joined}")
    file(COPY_FILE "${file}.new" "${file}" ONLY_IF_DIFFERENT)
    halation_embed(halation_compiler ${name} "${file}")
endfunction()

set(start [[
/* Written by `halation compile`. It is C11 with GNU's extensions. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#define HALATION_DRIVER static
#pragma GCC diagnostic ignored "-Wunused-function"
]])
set(common shipped/halide_types.h driver/geometry.h driver/table.h driver/sizes.h driver/processor.h shipped/call.h
           shipped/errors.h shipped/filter.h)
set(requests driver/sizes.c shipped/requests.h shipped/requests.c)
_halation_embed_joined(filter_source "${start}" ${common})
_halation_embed_joined(weights_source "" driver/weights.h driver/weights.c)
set(parts driver/arguments driver/memory driver/borders driver/calls driver/narrow driver/tiles driver/driver
          shipped/workspace shipped/measuring)
list(TRANSFORM parts APPEND .h OUTPUT_VARIABLE headers)
list(TRANSFORM parts APPEND .c OUTPUT_VARIABLE bodies)
list(REMOVE_ITEM bodies driver/memory.c)
_halation_embed_joined(driver_source "${start}" ${common} driver/hysteresis.h ${headers} driver/geometry.c
                       driver/processor.c ${requests} ${bodies} shipped/running.c)
_halation_embed_joined(rarities_source "${start}" ${common} driver/calls.h driver/opacity.h driver/hysteresis.h
                       driver/geometry.c driver/opacity.c driver/hysteresis.c shipped/rarities.c)
_halation_embed_joined(system_source "${start}" ${common} ${requests} shipped/pool.h shipped/pool.c shipped/system.c)
set(parts driver/arguments driver/builds shipped/opencl_api shipped/opencl_session shipped/opencl_launches)
list(TRANSFORM parts APPEND .h OUTPUT_VARIABLE headers)
list(TRANSFORM parts APPEND .c OUTPUT_VARIABLE bodies)
_halation_embed_joined(opencl_source "${start}" ${common} ${requests} ${headers} ${bodies} shipped/opencl_running.c)
halation_embed(halation_compiler call_header ../../runtime/shipped/call.h)
halation_embed(halation_compiler filter_header filter.h.in)
halation_embed(halation_compiler hysteresis_kernels ../../runtime/gpu/hysteresis.cl)
halation_embed(halation_compiler hooks_header ../../runtime/jit/hooks.h)
halation_embed(halation_compiler hooks_source hooks.c.in)
