# Planning and parsing, which the compiler shares with the library.
add_library(halation_planning OBJECT
    core/image.cpp
    core/limits.cpp
    core/views.cpp
    plan/builder.cpp
    plan/byte_route.cpp
    plan/check_chain.cpp
    plan/exact_route.cpp
    plan/float_route.cpp
    plan/gradient_stages.cpp
    plan/linear_filter.cpp
    plan/linear_stage.cpp
    plan/make_plan.cpp
    plan/plan.cpp
    plan/repeatable_route.cpp
    plan/spectral_route.cpp
    plan/view_steps.cpp
    plan/wide_blur.cpp
    text/chain_text.cpp
    text/kernel_cells.cpp
    text/kernel_labels.cpp
    text/kernel_text.cpp
    text/named_kernels.cpp
    text/stage_syntax.cpp
    core/words.cpp
    core/threads.cpp)
target_include_directories(halation_planning PUBLIC include .)
target_link_libraries(halation_planning PUBLIC fmt::fmt Threads::Threads)

add_library(halation_running OBJECT
    api/filter.cpp
    cpu/cpu_runner.cpp
    core/scratch.cpp
    dispatch/bound_step.cpp
    dispatch/hysteresis.c
    dispatch/pipelines.cpp
    opencl/api.cpp
    opencl/context.cpp
    opencl/device.cpp
    opencl/halide_hooks.cpp
    opencl/lane.cpp
    opencl/opencl_runner.cpp
    opencl/programs.cpp)
find_path(OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)
target_include_directories(halation_running SYSTEM PUBLIC "${OPENCL_INCLUDE_DIR}")
target_link_libraries(halation_running PUBLIC halation_planning Halide::Runtime)

# All of libhalation with its internals in reach, for this project's programs and tests.
add_library(halation_core STATIC $<TARGET_OBJECTS:halation_planning>)
target_link_libraries(halation_core PUBLIC halation_running halation_pipelines)
# Only the pipelines, which the linker reads later, call the OpenCL hooks.
target_link_options(halation_core INTERFACE LINKER:-u,halide_opencl_run)

add_subdirectory(io)

# The two public libraries.
add_library(halation SHARED)
target_link_libraries(halation PRIVATE halation_running halation_planning halation_pipelines)
add_library(halation_io SHARED)
target_link_libraries(halation_io PUBLIC halation PRIVATE halation_filtering halation_codecs halation_planning)
set_target_properties(halation_io PROPERTIES EXPORT_NAME io INSTALL_RPATH "$ORIGIN")
add_library(Halation::halation ALIAS halation)
add_library(Halation::io ALIAS halation_io)

foreach (library IN ITEMS halation halation_io)
    set_target_properties(${library} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                          LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
                          LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
    target_link_options(${library} PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--gc-sections")
    target_include_directories(${library} PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
                                                 "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
    target_compile_features(${library} PUBLIC cxx_std_20)
endforeach ()
