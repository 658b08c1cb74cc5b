cmake_minimum_required(VERSION 3.28)
project(TwoFilters C CXX)

find_package(Halation 1 REQUIRED)
halation_add_filter(soft_edges CHAIN "blur --sigma 2 | gradient" INPUT u8 CHANNELS 1 BACKENDS cpu avx2 opencl)
halation_add_filter(smooth CHAIN "convolve -k smooth.txt --normalize" CHANNELS 1)

add_executable(two_filters two_filters.cpp)
target_link_libraries(two_filters PRIVATE soft_edges smooth Halation::halation)
