# What a wheel is built with, on a system that has only a compiler. pip puts the build requirements of pyproject.toml
# into a folder of CMAKE_PREFIX_PATH. With --no-build-isolation, those that the environment lacks are the system's.

find_path(Halide_DIR HalideConfig.cmake PATHS ${CMAKE_PREFIX_PATH} NO_DEFAULT_PATH
          PATH_SUFFIXES halide/lib64/cmake/Halide halide/lib/cmake/Halide)

find_path(FMT_HEADERS fmt/format-inl.h PATHS ${CMAKE_PREFIX_PATH} NO_DEFAULT_PATH PATH_SUFFIXES cmeel.prefix/include)
if (FMT_HEADERS)
    # That package's shared library is gone after the build, so only its headers are used.
    add_library(halation_fmt INTERFACE)
    target_include_directories(halation_fmt SYSTEM INTERFACE "${FMT_HEADERS}")
    # Without the second, fmt/core.h of version 12 lacks fmt::format.
    target_compile_definitions(halation_fmt INTERFACE FMT_HEADER_ONLY FMT_DEPRECATED_HEAVY_CORE)
    add_library(fmt::fmt ALIAS halation_fmt)
else ()
    find_package(fmt REQUIRED)
endif ()

# Where this finds nothing, runtime/CMakeLists.txt looks for the system's.
find_path(OPENCL_INCLUDE_DIR CL/cl.h PATHS ${CMAKE_PREFIX_PATH} NO_DEFAULT_PATH PATH_SUFFIXES nvidia/cu13/include)
