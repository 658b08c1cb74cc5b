# It needs no image codec, so that the Python package can carry it.
add_executable(halation_compiler c_interface.cpp kernels.cpp lifetime.cpp main.cpp shared_library.cpp table_source.cpp
               toolchain.cpp ../common/messages.cpp ../../runtime/dispatch/keeping.cpp
               ../../runtime/dispatch/opencl_text.cpp ../../runtime/dispatch/passes.cpp ../../runtime/dispatch/table.cpp
               ../../runtime/io/files.cpp)
set_target_properties(halation_compiler PROPERTIES OUTPUT_NAME halation-compile EXPORT_NAME compiler
                      UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 7)
target_include_directories(halation_compiler PRIVATE .. ../common)
target_link_libraries(halation_compiler PRIVATE halation_algorithms halation_planning Halide::Runtime)

# Halide would take longer to compile its runtime again than to compile most programs.
add_dependencies(halation_compiler halation_halide_runtime)
target_compile_definitions(halation_compiler PRIVATE HALATION_RUNTIME_LIBRARY="$<TARGET_FILE:halation_halide_runtime>")

get_target_property(halide_headers Halide::Runtime HEADER_DIRS)
halation_embed(halation_compiler halide_runtime_header "${halide_headers}/HalideRuntime.h")

# The driver as one text, each header before its readers.
set(driver "")
foreach (ending IN ITEMS h c)
    foreach (name IN ITEMS geometry table sizes processor scratch hysteresis borders calls narrow opacity tiles driver)
        set(part "${PROJECT_SOURCE_DIR}/runtime/driver/${name}.${ending}")
        if (EXISTS "${part}")
            set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${part}")
            file(READ "${part}" text)
            string(REGEX REPLACE "#(pragma once|include \"[A-Za-z.]+\")" "" text "${text}")
            string(APPEND driver "${text}")
        endif ()
    endforeach ()
endforeach ()
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/driver.new" "${driver}")
file(COPY_FILE "${CMAKE_CURRENT_BINARY_DIR}/driver.new" "${CMAKE_CURRENT_BINARY_DIR}/driver.c" ONLY_IF_DIFFERENT)
halation_embed(halation_compiler driver_source "${CMAKE_CURRENT_BINARY_DIR}/driver.c")
halation_embed(halation_compiler filter_header filter.h.in)
halation_embed(halation_compiler filter_source filter.c.in)
halation_embed(halation_compiler host_source host.c.in)
halation_embed(halation_compiler device_source device.c.in)
halation_embed(halation_compiler hooks_header ../../runtime/jit/hooks.h)
halation_embed(halation_compiler hooks_source hooks.c.in)
