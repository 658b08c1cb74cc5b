# Everything in libhalation, with its internal headers in reach of this project's programs and tests.
add_library(halation_core STATIC
    core/image.cpp
    core/limits.cpp
    cpu/threads.cpp)
target_include_directories(halation_core PUBLIC include .)
target_link_libraries(halation_core PUBLIC fmt::fmt Threads::Threads)

add_subdirectory(text)
add_subdirectory(opencl)
add_subdirectory(io)
