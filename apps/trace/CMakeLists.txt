# The OpenCL layer that `halation trace` has the loader put into other people's programs. The program finds it by its
# path from its own folder, which is the same in the build and once installed.
set(folder "${CMAKE_INSTALL_LIBDIR}/halation")
cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
cmake_path(RELATIVE_PATH folder BASE_DIRECTORY "${CMAKE_INSTALL_FULL_BINDIR}")
find_path(OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)
set(HALATION_LAYER "${folder}/trace-layer.so" PARENT_SCOPE)

add_library(halation_layer MODULE
    layer/gaps.cpp
    layer/kernels.cpp
    layer/layer.cpp
    layer/memory.cpp
    layer/queues.cpp
    layer/reporting.cpp)
halation_unity_by_folder(halation_layer)
target_include_directories(halation_layer PRIVATE ..)
target_include_directories(halation_layer SYSTEM PRIVATE "${OPENCL_INCLUDE_DIR}")
target_link_libraries(halation_layer PRIVATE Threads::Threads)
# It brings its own C++ library and shows two symbols, so that it fits whatever the traced program has loaded.
target_link_options(halation_layer PRIVATE -static-libstdc++
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/layer/exports.map,--gc-sections,-z,nodelete")
set_target_properties(halation_layer PROPERTIES PREFIX "" OUTPUT_NAME trace-layer
                      LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${folder}")

# A loader exports the members of Khronos's dispatch table, but for those of extensions.
file(STRINGS "${OPENCL_INCLUDE_DIR}/CL/cl_icd.h" members REGEX "[ *]cl[A-Z][A-Za-z0-9]+;")
string(REGEX MATCHALL "[ *]cl[A-Z][A-Za-z0-9]+" functions "${members}")
list(FILTER functions EXCLUDE REGEX "(KHR|EXT)$")
list(TRANSFORM functions REPLACE "^.(.+)$" "HALATION_FUNCTION(\\1)\n")
string(CONCAT functions ${functions})
file(CONFIGURE OUTPUT loader_functions.inc CONTENT "${functions}")

# It has a folder of its own, which goes first in the traced program's LD_LIBRARY_PATH.
add_library(halation_front SHARED front/front.cpp)
target_include_directories(halation_front PRIVATE .. "${CMAKE_CURRENT_BINARY_DIR}")
target_include_directories(halation_front SYSTEM PRIVATE "${OPENCL_INCLUDE_DIR}")
# Old programs call deprecated functions.
target_compile_options(halation_front PRIVATE -Wno-deprecated-declarations)
target_link_libraries(halation_front PRIVATE ${CMAKE_DL_LIBS})
target_link_options(halation_front PRIVATE -static-libstdc++
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/front/exports.map,--gc-sections,-z,nodelete")
set_target_properties(halation_front PROPERTIES OUTPUT_NAME OpenCL SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${folder}/front")
add_dependencies(halation_layer halation_front)
