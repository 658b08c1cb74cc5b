# cmake -S . -B out --toolchain arm-64.cmake && cmake --build out && qemu-aarch64 out/frames
cmake_minimum_required(VERSION 3.28)
project(Camera C)

find_package(Halation 2 REQUIRED)
halation_add_filter(camera CHAIN "@../programs/camera.txt" CHANNELS 1 FREESTANDING)

add_executable(frames frames.c)
target_link_libraries(frames PRIVATE camera)
