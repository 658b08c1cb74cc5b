cmake_minimum_required(VERSION 3.28)
project(Soften CXX)

find_package(Halation 1 REQUIRED)
add_executable(soften soften.cpp)
target_link_libraries(soften PRIVATE Halation::halation Halation::io)
