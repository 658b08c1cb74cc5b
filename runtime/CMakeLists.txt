# Planning and parsing, which the generator and the compiler share with the library.
file(GLOB planning CONFIGURE_DEPENDS core/*.cpp text/*.cpp steps/*.cpp plan/*.cpp filters/*.cpp program/*.cpp
     stages/*.cpp driver/geometry.c driver/sizes.c driver/weights.c)
add_library(halation_planning OBJECT ${planning})
target_include_directories(halation_planning PUBLIC include .)
target_link_libraries(halation_planning PUBLIC fmt::fmt Threads::Threads)

file(GLOB running CONFIGURE_DEPENDS api/*.cpp driver/*.c dispatch/*.cpp jit/*.cpp gpu/*.cpp opencl/*.cpp
     cuda/*.cpp)
list(REMOVE_ITEM running ${planning})
add_library(halation_running OBJECT ${running})
file(RELATIVE_PATH lib_to_bin "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_BINDIR}")
set_property(SOURCE jit/compiler.cpp PROPERTY COMPILE_DEFINITIONS HALATION_LIB_TO_BIN="${lib_to_bin}"
             HALATION_HALIDE_DIR="${Halide_DIR}" HALATION_HALIDE_LIBRARY="$<TARGET_SONAME_FILE_NAME:Halide::Halide>")
set_property(SOURCE jit/loader.cpp PROPERTY COMPILE_DEFINITIONS HALATION_VERSION="${PROJECT_VERSION}"
             HALATION_SYSTEM="${Halide_CMAKE_TARGET}")
foreach (name IN ITEMS hysteresis copy_planes copy_samples)
    halation_embed(halation_running ${name}_kernels gpu/${name}.cl)
    configure_file(gpu/${name}.cl "${PROJECT_BINARY_DIR}/opencl/${name}.cl" COPYONLY)
endforeach ()
halation_embed(halation_running soft_doubles_functions opencl/soft_doubles.cl)
halation_embed(halation_running opencl_in_cuda cuda/opencl_in_cuda.cuh)
find_path(OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)
target_include_directories(halation_running SYSTEM PUBLIC "${OPENCL_INCLUDE_DIR}")
target_link_libraries(halation_running PUBLIC halation_planning Halide::Runtime)
halation_unity_by_folder(halation_planning halation_running)
target_compile_options(halation_planning PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${moderate_optimisation}>")

# All of libhalation with its internals in reach, for this project's programs and tests.
add_library(halation_core STATIC $<TARGET_OBJECTS:halation_planning>)
target_link_libraries(halation_core PUBLIC halation_running halation_pipelines)
# Only the pipelines, which the linker reads later, call the OpenCL hooks.
target_link_options(halation_core INTERFACE LINKER:-u,halide_opencl_run)

# A wheel has neither the codecs nor the public libraries.
if (SKBUILD)
    return()
endif ()

add_subdirectory(io)
add_subdirectory(shipped)

# The two public libraries.
add_library(halation SHARED)
target_link_libraries(halation PRIVATE halation_running halation_planning halation_pipelines)
add_library(halation_io SHARED)
target_link_libraries(halation_io PUBLIC halation PRIVATE halation_filtering halation_codecs halation_planning)
set_target_properties(halation_io PROPERTIES EXPORT_NAME io INSTALL_RPATH "$ORIGIN")
add_library(Halation::halation ALIAS halation)
add_library(Halation::io ALIAS halation_io)

foreach (library IN ITEMS halation halation_io)
    set_target_properties(${library} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                          LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib"
                          LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
    target_link_options(${library} PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--gc-sections")
    target_include_directories(${library} PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
                                                 "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
    target_compile_features(${library} PUBLIC cxx_std_20)
endforeach ()
