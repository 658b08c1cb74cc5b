include_guard(GLOBAL)

# Sets `variable` to Halide's name for the system that a cross build is for.
function(_halation_cross_target variable filter)
    string(TOLOWER "${CMAKE_SYSTEM_PROCESSOR}-${CMAKE_SYSTEM_NAME}" system)
    string(REGEX REPLACE "^(aarch64|arm64)-" "arm-64-" target "${system}")
    string(REGEX REPLACE "^(x86_64|amd64)-" "x86-64-" target "${target}")
    string(REGEX REPLACE "-darwin$" "-osx" target "${target}")
    if (NOT target MATCHES "^(arm|x86)-64-(linux|android|osx|ios)$")
        message(FATAL_ERROR "halation_add_filter(${filter}) knows no Halide target for '${system}'. Set "
                            "CMAKE_SYSTEM_PROCESSOR to aarch64 or x86_64, or give a TARGET such as arm-64-linux.")
    endif ()
    set(${variable} "${target}" PARENT_SCOPE)
endfunction()

# halation_add_filter(NAME CHAIN "stage | stage"|"program"|@FILE [INPUT u8] [CHANNELS 3] [TYPE type] [VIEW view]
#                     [SET param=number...] [WITH input=u8x1...]
#                     [BACKENDS cpu|avx2|avx512|opencl...] [TARGET halide-target])
#
# Makes the library NAME, whose header NAME.h declares the C function NAME. Files are found from the current
# source folder, and kernel files that FILE names beside it. The library is built again when one changes.
function(halation_add_filter name)
    cmake_parse_arguments(PARSE_ARGV 1 ARG "" "CHAIN;INPUT;CHANNELS;TYPE;VIEW;TARGET" "BACKENDS;SET;WITH")
    if (ARG_UNPARSED_ARGUMENTS OR NOT DEFINED ARG_CHAIN)
        message(FATAL_ERROR "halation_add_filter(${name}) needs CHAIN \"...\" in quotes, and does not take '${ARG_UNPARSED_ARGUMENTS}'")
    elseif (NOT name MATCHES "^[A-Za-z][A-Za-z0-9_]*$")
        message(FATAL_ERROR "--name: '${name}' is not a C identifier; use letters, digits and _, with a letter first")
    endif ()
    if (CMAKE_CROSSCOMPILING AND NOT ARG_TARGET)
        _halation_cross_target(ARG_TARGET ${name})
    endif ()
    set(flags "")
    foreach (key IN ITEMS INPUT CHANNELS TYPE VIEW TARGET)
        if (DEFINED ARG_${key})
            string(TOLOWER "--${key}" flag)
            list(APPEND flags "${flag}=${ARG_${key}}")
        endif ()
    endforeach ()
    list(TRANSFORM ARG_SET PREPEND "--set=")
    list(TRANSFORM ARG_WITH PREPEND "--with=")
    list(APPEND flags ${ARG_SET} ${ARG_WITH})
    set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.generated")
    set(outputs "${folder}/lib${name}.a" "${folder}/${name}.h")
    if (ARG_BACKENDS)
        list(JOIN ARG_BACKENDS "," backends)
        list(APPEND flags "--backend=${backends}")
    endif ()
    if ("opencl" IN_LIST ARG_BACKENDS)
        list(APPEND outputs "${folder}/${name}.cl")
    endif ()
    set(environment "")
    if (NOT ARG_TARGET OR CMAKE_CROSSCOMPILING)
        set(environment "CC='$<IF:$<BOOL:${CMAKE_C_COMPILER}>,${CMAKE_C_COMPILER},${CMAKE_CXX_COMPILER}>'")
        # Clang is one program for all processors, and is told which.
        if (CMAKE_C_COMPILER_TARGET)
            string(APPEND environment " --target=${CMAKE_C_COMPILER_TARGET}")
        endif ()
        if (CMAKE_SYSROOT)
            string(APPEND environment " '--sysroot=${CMAKE_SYSROOT}'")
        endif ()
        # The library's C code is built as the project's own is, since these flags may choose an ABI or headers.
        string(TOUPPER "${CMAKE_BUILD_TYPE}" configuration)
        string(REPLACE ";" "$<SEMICOLON>" c_flags "${CMAKE_C_FLAGS} ${CMAKE_C_FLAGS_${configuration}}")
        string(APPEND environment " ${c_flags}")
    endif ()
    if (Halide_DIR)
        list(APPEND environment "Halide_DIR=${Halide_DIR}")
    endif ()
    # No build tool's command can hold the line ends of a program, so those go through a file.
    string(REPLACE "$<" "$<1:$><" chain "${ARG_CHAIN}")
    if (chain MATCHES "[\r\n]")
        file(GENERATE OUTPUT "${folder}/${name}.txt" CONTENT "${chain}")
        set(chain "@${folder}/${name}.txt")
        list(APPEND flags "--kernel-dir=${CMAKE_CURRENT_SOURCE_DIR}")
    endif ()

    add_custom_command(OUTPUT ${outputs}
                       COMMAND "${CMAKE_COMMAND}" -E env ${environment} "$<TARGET_FILE:Halation::program>" compile "${chain}"
                               --name "${name}" --out-dir "${folder}" --depfile "${folder}/${name}.d" ${flags}
                       DEPENDS Halation::program Halation::compiler
                       DEPFILE "${folder}/${name}.d"
                       WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
                       COMMENT "Compiling the filter ${name}"
                       VERBATIM)
    add_custom_target(${name}.generate ALL DEPENDS ${outputs})
    file(MAKE_DIRECTORY "${folder}")
    find_package(Threads REQUIRED)
    add_library(${name} INTERFACE)
    add_dependencies(${name} ${name}.generate)
    target_include_directories(${name} INTERFACE "${folder}")
    target_link_libraries(${name} INTERFACE "${folder}/lib${name}.a" Threads::Threads ${CMAKE_DL_LIBS} m)
endfunction()
