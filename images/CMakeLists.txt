add_executable(draw_sample draw.cpp)
target_link_libraries(draw_sample PRIVATE Halation::io)
set_target_properties(draw_sample PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
