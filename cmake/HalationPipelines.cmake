include_guard(GLOBAL)

# Sets `variable` to the Halide target of a backend, or to nothing where the processor family has no such backend.
function(_halation_target_of variable backend)
    # The generator helpers of Halide, which whoever builds a generator has loaded, define Halide_CMAKE_TARGET.
    set(base "${Halide_CMAKE_TARGET}")
    set(avx2 "${base}-sse41-avx-f16c-fma-avx2")
    if (NOT backend MATCHES "^(cpu|avx2|avx512|opencl)$")
        message(FATAL_ERROR "BACKENDS: unknown backend '${backend}'; choose from cpu, avx2, avx512 and opencl")
    elseif (backend STREQUAL "cpu")
        set(target "${base}")
    elseif (backend STREQUAL "opencl")
        set(target "${base}-opencl")
    elseif (NOT base MATCHES "^x86-64")
        set(target "")
    elseif (backend STREQUAL "avx2")
        set(target "${avx2}")
    else ()
        set(target "${avx2}-avx512-avx512_skylake")
    endif ()
    set(${variable} "${target}" PARENT_SCOPE)
endfunction()

# A static library that holds Halide's runtime for the baseline processor, with the features that follow.
# Any generator program can write it.
function(_halation_add_runtime name generator)
    string(JOIN "-" target "${Halide_CMAKE_TARGET}" ${ARGN})
    set(object "${CMAKE_CURRENT_BINARY_DIR}/${name}.o")
    add_custom_command(OUTPUT "${object}"
                       COMMAND ${generator} -r "${name}" -e object -o "${CMAKE_CURRENT_BINARY_DIR}" "target=${target}"
                       VERBATIM)
    add_library(${name} STATIC "${object}")
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
    find_package(Threads REQUIRED)
    target_link_libraries(${name} INTERFACE Halide::Runtime Threads::Threads ${CMAKE_DL_LIBS})
endfunction()

# halation_add_pipeline(NAME FROM generator_target [GENERATOR name] BACKENDS cpu|avx2|avx512|opencl...
#                       [PARAMS key=value...] [FEATURES feature...] [<BACKEND>_FEATURES feature...]
#                       [USE_RUNTIME target] [INTO library])
#
# Builds the function NAME_<backend>, declared in NAME_<backend>.h, for each backend. They go into a new static library
# NAME, or INTO one that this folder has already defined. For opencl, NAME.cl and NAME.stmt go to the folder "opencl" of
# the project's build folder.
function(halation_add_pipeline name)
    cmake_parse_arguments(PARSE_ARGV 1 ARG "" "FROM;GENERATOR;USE_RUNTIME;INTO"
                          "BACKENDS;PARAMS;FEATURES;CPU_FEATURES;AVX2_FEATURES;AVX512_FEATURES;OPENCL_FEATURES")
    if (ARG_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "halation_add_pipeline(${name}): unknown argument '${ARG_UNPARSED_ARGUMENTS}'")
    elseif (NOT name MATCHES "^[A-Za-z][A-Za-z0-9_]*$")
        message(FATAL_ERROR "halation_add_pipeline: '${name}' is not a C identifier; use letters, digits and _")
    elseif (NOT ARG_FROM OR NOT ARG_BACKENDS)
        message(FATAL_ERROR "halation_add_pipeline(${name}) needs FROM and BACKENDS")
    elseif (NOT TARGET Halide::Runtime)
        message(FATAL_ERROR "halation_add_pipeline(${name}) needs Halide: call find_package(Halide 21 REQUIRED) first")
    endif ()
    if (NOT ARG_GENERATOR)
        set(ARG_GENERATOR "${name}")
    endif ()

    set(library "${ARG_INTO}")
    if (NOT library)
        set(library "${name}")
        add_library(${library} STATIC)
    endif ()
    set(folder "${CMAKE_CURRENT_BINARY_DIR}/${library}.generated")
    file(MAKE_DIRECTORY "${folder}")

    list(REMOVE_DUPLICATES ARG_BACKENDS)
    foreach (backend IN LISTS ARG_BACKENDS)
        _halation_target_of(target "${backend}")
        if (NOT target)
            continue()
        endif ()
        string(TOUPPER "${backend}" upper)
        string(JOIN "-" target "${target}" no_runtime ${ARG_FEATURES} ${ARG_${upper}_FEATURES})
        set(function "${name}_${backend}")
        set(outputs "${folder}/${function}.o" "${folder}/${function}.h")
        target_sources(${library} PRIVATE "${folder}/${function}.o")

        set(emit "object,c_header")
        set(collect "")
        if (backend STREQUAL "opencl")
            set(source "${PROJECT_BINARY_DIR}/opencl/${name}")
            string(APPEND emit ",device_code,conceptual_stmt")
            list(APPEND outputs "${source}.cl" "${source}.stmt")
            set(collect COMMAND "${CMAKE_COMMAND}" "-DFROM=${folder}/${function}" "-DTO=${source}"
                                -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/CollectOpenCL.cmake")
        endif ()
        add_custom_command(OUTPUT ${outputs}
                           COMMAND ${ARG_FROM} -g "${ARG_GENERATOR}" -f "${function}" -e "${emit}" -o "${folder}"
                                   "target=${target}" ${ARG_PARAMS}
                           ${collect}
                           DEPENDS ${ARG_FROM}
                           COMMENT "Generating ${function}"
                           VERBATIM)
    endforeach ()

    if (NOT ARG_USE_RUNTIME)
        set(ARG_USE_RUNTIME halation_pipeline_runtime)
        if (NOT TARGET ${ARG_USE_RUNTIME})
            _halation_add_runtime(${ARG_USE_RUNTIME} ${ARG_FROM} opencl)
        endif ()
    endif ()
    get_target_property(linked ${library} INTERFACE_LINK_LIBRARIES)
    if (NOT ARG_USE_RUNTIME IN_LIST linked)
        set_target_properties(${library} PROPERTIES LINKER_LANGUAGE CXX)
        target_include_directories(${library} PUBLIC "$<BUILD_INTERFACE:${folder}>")
        target_link_libraries(${library} PUBLIC ${ARG_USE_RUNTIME})
    endif ()
endfunction()
