add_library(binding MODULE binding.cpp)
target_link_libraries(binding PRIVATE Halation::halation)

# Needs no image codec and no CUDA, so that it can be copied to a machine with a GPU.
add_executable(gpu_benchmark gpu.cpp npp.cpp)
target_include_directories(gpu_benchmark PRIVATE ../apps/halation)
target_link_libraries(gpu_benchmark PRIVATE halation_core)
set_target_properties(gpu_benchmark PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
