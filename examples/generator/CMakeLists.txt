cmake_minimum_required(VERSION 3.28)
project(OwnGenerator C CXX)
set(CMAKE_CXX_STANDARD 20)

find_package(Halide 21 REQUIRED)
find_package(Halation 1 REQUIRED)

add_executable(my_generator brighten_generator.cpp)
target_link_libraries(my_generator PRIVATE Halide::Generator)
halation_add_pipeline(brighten FROM my_generator GENERATOR brighten BACKENDS cpu avx2 opencl)

add_executable(try_brighten try_brighten.cpp)
target_link_libraries(try_brighten PRIVATE brighten)
