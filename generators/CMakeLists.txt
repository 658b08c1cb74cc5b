file(GLOB algorithms CONFIGURE_DEPENDS algorithms/*.cpp lowering/*.cpp parts/*.cpp)
add_library(halation_algorithms OBJECT ${algorithms} kernel.cpp values.cpp)
target_include_directories(halation_algorithms PUBLIC . ../runtime ../runtime/include)
target_link_libraries(halation_algorithms PUBLIC Halide::Halide fmt::fmt)
# Halide.h takes longer to compile than any of these files, and their own run time is nothing beside LLVM's.
set_target_properties(halation_algorithms PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 8)
target_compile_options(halation_algorithms PUBLIC -O0)

add_executable(halation_generator main.cpp variant.cpp)
target_link_libraries(halation_generator PRIVATE halation_algorithms halation_planning)
set_target_properties(halation_generator PROPERTIES UNITY_BUILD ON RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
if (HALATION_SANITIZE)
    target_link_options(halation_generator PRIVATE -fsanitize=address,undefined)
elseif (HALATION_SANITIZE_THREADS)
    target_link_options(halation_generator PRIVATE -fsanitize=thread)
endif ()

set(folder "${CMAKE_CURRENT_BINARY_DIR}/prebuilt")
file(MAKE_DIRECTORY "${folder}" "${PROJECT_BINARY_DIR}/opencl")

# Adds a rule that makes the files OUTPUTS by running the generator with ARGUMENTS. Where the build folder
# HALATION_PIPELINES_FROM has them all, they are copied instead: no compiler flag changes what Halide generates.
function(_halation_generate what)
    cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "OUTPUTS;ARGUMENTS;DEPENDS")
    set(originals "")
    foreach (output IN LISTS ARG_OUTPUTS)
        file(RELATIVE_PATH relative "${PROJECT_BINARY_DIR}" "${output}")
        if (NOT HALATION_PIPELINES_FROM OR NOT EXISTS "${HALATION_PIPELINES_FROM}/${relative}")
            add_custom_command(OUTPUT ${ARG_OUTPUTS} COMMAND halation_generator ${ARG_ARGUMENTS} DEPENDS ${ARG_DEPENDS}
                               COMMENT "Generating ${what}" VERBATIM)
            return()
        endif ()
        list(APPEND originals "${HALATION_PIPELINES_FROM}/${relative}")
    endforeach ()
    foreach (original output IN ZIP_LISTS originals ARG_OUTPUTS)
        add_custom_command(OUTPUT "${output}" COMMAND "${CMAKE_COMMAND}" -E copy "${original}" "${output}"
                           DEPENDS "${original}" VERBATIM)
    endforeach ()
endfunction()

# Without the opencl feature: runtime/gpu defines the few functions that the pipelines call.
_halation_generate("Halide's runtime" OUTPUTS "${folder}/halide_runtime.o"
                   ARGUMENTS runtime "${Halide_CMAKE_TARGET}" "${folder}/halide_runtime.o")
add_library(halation_halide_runtime STATIC "${folder}/halide_runtime.o")
set_target_properties(halation_halide_runtime PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(halation_halide_runtime INTERFACE Halide::Runtime Threads::Threads ${CMAKE_DL_LIBS})

add_library(halation_pipelines STATIC "${folder}/prebuilt_table.cpp")
target_include_directories(halation_pipelines PRIVATE ../runtime ../runtime/include)
target_link_libraries(halation_pipelines PUBLIC halation_halide_runtime)

function(halation_variant name input channels output chain)
    cmake_parse_arguments(PARSE_ARGV 5 ARG "BY_WINDOW;ALWAYS;LARGE;GPU_ONLY;CPU_ONLY;INTERPRETED;QUADS;BY_CHANNELS" "VIEW" "STEPS")
    if (NOT ARG_VIEW)
        set(ARG_VIEW auto)
    endif ()
    set(backends opencl)
    if (Halide_CMAKE_TARGET MATCHES "^x86-64" AND NOT ARG_GPU_ONLY)
        list(APPEND backends avx2 avx512)
    endif ()
    if (NOT ARG_GPU_ONLY AND (ARG_ALWAYS OR NOT ARG_BY_WINDOW OR NOT "avx2" IN_LIST backends))
        list(APPEND backends cpu)
    endif ()
    if (ARG_INTERPRETED OR ARG_CPU_ONLY)
        list(REMOVE_ITEM backends opencl)
    endif ()
    if (ARG_QUADS)
        list(FILTER backends INCLUDE REGEX "avx512|opencl")
    endif ()
    list(JOIN backends "," listed)
    list(JOIN ARG_STEPS ">" steps)
    string(REPLACE "|" ">" chain "${chain}")
    set_property(GLOBAL APPEND_STRING PROPERTY HALATION_VARIANTS
                 "${name}|${listed}|${input}|${channels}|${output}|${chain}|${ARG_VIEW}|${steps}|${ARG_BY_WINDOW}|${ARG_LARGE}|${ARG_INTERPRETED}|${ARG_QUADS}|${ARG_BY_CHANNELS}\n")
    set_property(GLOBAL APPEND PROPERTY HALATION_VARIANT_FILES "${folder}/${name}.txt")

    foreach (backend IN LISTS backends)
        _halation_target_of(target ${backend})
        if (ARG_QUADS AND backend STREQUAL "avx512")
            string(APPEND target "-avx512_cannonlake-avx512_zen4")
        endif ()
        set(outputs "${folder}/${name}_${backend}.o")
        if (backend STREQUAL "opencl")
            list(APPEND outputs "${PROJECT_BINARY_DIR}/opencl/${name}.cl")
        else ()
            # Any row stride is allowed, so offsets may pass 2^31.
            string(APPEND target "-large_buffers")
        endif ()
        target_sources(halation_pipelines PRIVATE ${outputs})
        _halation_generate(${name}_${backend} OUTPUTS ${outputs}
                           ARGUMENTS pipeline "${folder}/${name}.txt" ${backend}
                                     "${target}-no_runtime-user_context-no_bounds_query" ${outputs}
                           DEPENDS "${folder}/${name}.txt" $<TARGET_OBJECTS:halation_algorithms>
                                   ../runtime/steps/cutting.cpp ../runtime/steps/grouping.cpp
                                   ../runtime/steps/segment.cpp)
    endforeach ()
endfunction()
include(variants.cmake)

get_property(variants GLOBAL PROPERTY HALATION_VARIANTS)
get_property(variant_files GLOBAL PROPERTY HALATION_VARIANT_FILES)
file(CONFIGURE OUTPUT "${folder}/variants.list" CONTENT "${variants}")
_halation_generate("the plans of the variants" OUTPUTS "${folder}/prebuilt_table.cpp" ${variant_files}
                   ARGUMENTS table "${folder}/variants.list" "${folder}"
                   DEPENDS halation_generator "${folder}/variants.list")
