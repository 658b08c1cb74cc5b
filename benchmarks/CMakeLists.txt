# Needs no image codec, so that it can be copied to a machine with a GPU.
add_library(binding MODULE binding.cpp)
target_link_libraries(binding PRIVATE Halation::halation)
