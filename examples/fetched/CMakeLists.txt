# cmake -B build -DHALATION_URL=<where Halation's git repository is> -DHALATION_TAG=<a commit>
cmake_minimum_required(VERSION 3.28)
project(Fetched C)

include(FetchContent)
FetchContent_Declare(Halation GIT_REPOSITORY "${HALATION_URL}" GIT_TAG "${HALATION_TAG}")
FetchContent_MakeAvailable(Halation)

halation_add_filter(box3 CHAIN "blur --box 3" CHANNELS 1)
add_executable(average average.c)
target_link_libraries(average PRIVATE box3)
