# What a wheel is built with, on a system that has only a compiler. pip puts the build requirements of pyproject.toml
# into a folder of CMAKE_PREFIX_PATH. With --no-build-isolation, those that the environment lacks are the system's.

find_path(Halide_DIR HalideConfig.cmake PATHS ${CMAKE_PREFIX_PATH} NO_DEFAULT_PATH
          PATH_SUFFIXES halide/lib64/cmake/Halide halide/lib/cmake/Halide)

find_path(FMT_HEADERS fmt/format-inl.h PATHS ${CMAKE_PREFIX_PATH} NO_DEFAULT_PATH PATH_SUFFIXES cmeel.prefix/include)
if (FMT_HEADERS)
    # That package has only a shared library, which is gone after the build, and FMT_HEADER_ONLY triples the time to
    # compile. So the functions that the headers leave out are compiled once.
    file(CONFIGURE OUTPUT fmt_functions.cpp CONTENT [[
#include <fmt/format-inl.h>
template std::locale fmt::locale_ref::get<std::locale>() const;
namespace fmt::detail {
template dragonbox::decimal_fp<float> dragonbox::to_decimal(float) noexcept;
template dragonbox::decimal_fp<double> dragonbox::to_decimal(double) noexcept;
template thousands_sep_result<char> thousands_sep_impl(locale_ref);
template char decimal_point_impl(locale_ref);
}
]])
    add_library(halation_fmt STATIC "${PROJECT_BINARY_DIR}/fmt_functions.cpp")
    target_include_directories(halation_fmt SYSTEM PUBLIC "${FMT_HEADERS}")
    # Without this, fmt/core.h of version 12 lacks fmt::format.
    target_compile_definitions(halation_fmt PUBLIC FMT_DEPRECATED_HEAVY_CORE)
    add_library(fmt::fmt ALIAS halation_fmt)
else ()
    find_package(fmt REQUIRED)
endif ()

set(OPENCL_INCLUDE_DIR "${PROJECT_SOURCE_DIR}/python/opencl")
