# Makes the package in the folder "python" of the build, from where it can be imported, and installs it for a wheel.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(package "${CMAKE_CURRENT_BINARY_DIR}/halation")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/halation" halation/*.py halation/py.typed)
file(MAKE_DIRECTORY "${package}/ndimage" "${package}/torch")
foreach (source IN LISTS sources)
    file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/halation/${source}" "${package}/${source}" SYMBOLIC)
endforeach ()

nanobind_add_module(halation_native NB_SUPPRESS_WARNINGS NOSTRIP native/device_arrays.cpp native/gil.cpp native/graphs.cpp
                    native/module.cpp native/pipelines.cpp)
# nanobind's own sources are not ours to check.
set_target_properties(nanobind-static PROPERTIES COMPILE_WARNING_AS_ERROR OFF EXPORT_COMPILE_COMMANDS OFF COMPILE_OPTIONS -w)
set_target_properties(halation_native PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY "${package}"
                      LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map")
target_link_libraries(halation_native PRIVATE halation_readable halation_core)
# Halide's runtime stays hidden, so that it cannot meet that of another module.
target_link_options(halation_native PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map")
target_compile_definitions(halation_native PRIVATE HALATION_VERSION="${PROJECT_VERSION}")

nanobind_add_stub(halation_native_stub MODULE _native OUTPUT "${package}/_native.pyi" PYTHON_PATH "${package}"
                  DEPENDS halation_native)
add_custom_command(OUTPUT "${package}/_stages.py"
                   COMMAND Python::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/write_stages.py" "${package}"
                   DEPENDS halation_native write_stages.py VERBATIM)
add_custom_target(halation_python ALL DEPENDS "${package}/_stages.py")
# jit=True runs the compiler that lies beside the module.
file(CREATE_LINK "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/halation-compile" "${package}/halation-compile" SYMBOLIC)
add_dependencies(halation_python halation_native_stub halation_compiler)

if (SKBUILD)
    install(TARGETS halation_native halation_compiler DESTINATION halation)
    install(FILES "${package}/_native.pyi" "${package}/_stages.py" DESTINATION halation)
    # Halide's runtime and nanobind are linked in.
    file(GLOB nanobind_licence "${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE")
    install(FILES ${nanobind_licence} DESTINATION "${SKBUILD_METADATA_DIR}/licenses/nanobind")
    install(FILES "${Halide_DIR}/../../../share/doc/Halide/LICENSE.txt" OPTIONAL
            DESTINATION "${SKBUILD_METADATA_DIR}/licenses/Halide")
endif ()

if (HALATION_TESTS)
    add_test(NAME python_tests COMMAND Python::Interpreter -m pytest -q -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}/tests")
    set(variables "PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR}" "HALATION_CACHE=${PROJECT_BINARY_DIR}/opencl-cache"
                  "Halide_DIR=${Halide_DIR}" ${HALATION_QUICK_POCL})
    set_tests_properties(python_tests PROPERTIES TIMEOUT 1800 ENVIRONMENT "${variables}")
endif ()
