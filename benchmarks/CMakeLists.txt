# Needs no image codec, so that it can be copied to a machine with a GPU.
add_library(binding MODULE binding.cpp)
target_link_libraries(binding PRIVATE Halation::halation)

find_package(OpenCL REQUIRED)
add_executable(launch_benchmark launches.cpp)
target_link_libraries(launch_benchmark PRIVATE OpenCL::OpenCL)
set_target_properties(launch_benchmark PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
