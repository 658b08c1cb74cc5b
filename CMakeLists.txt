cmake_minimum_required(VERSION 3.28)
project(Halation VERSION 1.0.0 LANGUAGES C CXX)

option(HALATION_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

if (PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif ()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow)

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Threads REQUIRED)
include(cmake/ProvideHalide.cmake)
include(cmake/HalationPipelines.cmake)

add_subdirectory(runtime)

if (HALATION_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif ()
