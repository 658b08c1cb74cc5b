add_library(halation_algorithms OBJECT
    algorithms/algorithms.cpp
    algorithms/box.cpp
    algorithms/dense.cpp
    algorithms/edges.cpp
    algorithms/gradient.cpp
    algorithms/ramp.cpp
    algorithms/resample.cpp
    algorithms/samples.cpp
    algorithms/separable.cpp
    algorithms/spectral.cpp
    algorithms/views.cpp
    border.cpp
    lowering.cpp
    schedule.cpp
    staging.cpp
    weighted_sum.cpp)
target_include_directories(halation_algorithms PUBLIC . ../runtime ../runtime/include)
target_link_libraries(halation_algorithms PUBLIC Halide::Halide)
# Halide.h takes longer to compile than any of these files, and their own run time is nothing beside LLVM's.
set_target_properties(halation_algorithms PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 8)
target_compile_options(halation_algorithms PUBLIC -O0)

add_executable(halation_generator prebuilt.cpp)
target_link_libraries(halation_generator PRIVATE halation_algorithms Halide::Generator)
set_target_properties(halation_generator PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

# Without the opencl feature: runtime/opencl defines the few functions that the pipelines call.
_halation_add_runtime(halation_halide_runtime halation_generator)
add_library(halation_pipelines STATIC)

set(backends cpu opencl)
if (Halide_CMAKE_TARGET MATCHES "^x86-64")
    list(APPEND backends avx2 avx512)
endif ()
set(declarations "")
set(rows "")

macro(halation_variants algorithm)
    foreach (variant IN ITEMS ${ARGN})
        string(REGEX REPLACE "@.*" "" types "${variant}")
        string(REPLACE ">" "_" name "${algorithm}_${types}")
        string(REGEX REPLACE ">.*" "" input "${types}")
        string(REGEX REPLACE ".*>" "" output "${types}")
        set(side 0)
        if (variant MATCHES "@(.*)")
            set(side ${CMAKE_MATCH_1})
            string(APPEND name "_${side}x${side}")
        endif ()
        # Any row stride is allowed, so offsets may pass 2^31 on the CPU.
        halation_add_pipeline(${name} FROM halation_generator GENERATOR step BACKENDS ${backends}
                              PARAMS algorithm=${algorithm} input=${input} output=${output} side=${side}
                              FEATURES user_context no_bounds_query
                              CPU_FEATURES large_buffers AVX2_FEATURES large_buffers AVX512_FEATURES large_buffers
                              USE_RUNTIME halation_halide_runtime INTO halation_pipelines)
        foreach (backend IN LISTS backends)
            set(function "${name}_${backend}")
            string(APPEND declarations "int ${function}_argv(void**);\n"
                                       "const halide_filter_metadata_t* ${function}_metadata();\n")
            string(APPEND rows "        {\"${name}\", Backend::${backend}, ${function}_argv, ${function}_metadata},\n")
        endforeach ()
    endforeach ()
endmacro()
include(variants.cmake)

configure_file(pipeline_table.cpp.in pipeline_table.cpp @ONLY)
target_sources(halation_pipelines PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/pipeline_table.cpp")
target_include_directories(halation_pipelines PRIVATE ../runtime ../runtime/include)
