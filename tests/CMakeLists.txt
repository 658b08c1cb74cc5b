find_package(GTest REQUIRED)

add_library(halation_test_support STATIC support/backward.cpp support/cases.cpp support/images.cpp
            support/reference.cpp support/stage_references.cpp)
target_include_directories(halation_test_support PUBLIC .)
target_link_libraries(halation_test_support PUBLIC halation_core GTest::gmock)
halation_unity_by_folder(halation_test_support)
# The references are not the product, and are far slower under a sanitizer.
if (HALATION_SANITIZE OR HALATION_SANITIZE_THREADS)
    target_compile_options(halation_test_support PRIVATE -O1 -fno-sanitize=all)
endif ()
target_compile_definitions(halation_test_support PUBLIC $<$<BOOL:${HALATION_SANITIZE}>:HALATION_SANITIZE>)

# One process a program, since each would otherwise load the OpenCL driver and its programs again.
function(halation_add_tests name)
    add_executable(${name} ${ARGN})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    target_compile_options(${name} PRIVATE ${least_optimisation})
    halation_unity_by_folder(${name})
    target_link_libraries(${name} PRIVATE halation_test_support GTest::gtest_main)
    add_test(NAME ${name} COMMAND ${name})
    # The leak checker misreads the thread-local blocks of a library loaded late, such as a driver, and crashes.
    set(variables "HALATION_CACHE=${PROJECT_BINARY_DIR}/opencl-cache" ASAN_OPTIONS=intercept_tls_get_addr=0
                  "LSAN_OPTIONS=print_suppressions=0:suppressions='${CMAKE_CURRENT_SOURCE_DIR}/support/leaks.supp'"
                  ${HALATION_QUICK_POCL})
    set_tests_properties(${name} PROPERTIES TIMEOUT 1800 ENVIRONMENT "${variables}")
endfunction()

# Needs no image codec, so that it can be copied to a machine with a GPU.
file(GLOB sources CONFIGURE_DEPENDS filters/*.cpp opencl/*.cpp)
halation_add_tests(backend_tests ${sources} cuda/streams_test.cpp)
add_test(NAME this_processor_runs_every_backend COMMAND backend_tests --gtest_filter=Prebuilt.ThisProcessorRunsEveryBackend)
set_tests_properties(this_processor_runs_every_backend PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED")
file(GLOB sources CONFIGURE_DEPENDS stages/*.cpp)
halation_add_tests(stage_tests ${sources})

# It needs NVRTC, so only CI runs it.
add_executable(nvrtc_tests cuda/nvrtc_test.cpp)
set_target_properties(nvrtc_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_options(nvrtc_tests PRIVATE ${least_optimisation})
target_link_libraries(nvrtc_tests PRIVATE halation_readable halation_test_support GTest::gtest_main)

add_library(halation_test_folder STATIC support/folder.cpp)
target_link_libraries(halation_test_folder PUBLIC halation_test_support halation_tools)
cmake_path(GET CMAKE_COMMAND PARENT_PATH tools)
target_compile_definitions(halation_test_folder PRIVATE
    HALATION_SOURCE="${PROJECT_SOURCE_DIR}" HALATION_BUILD="${PROJECT_BINARY_DIR}" HALATION_TOOLS="${tools}")
add_dependencies(halation_test_folder halation_program)

file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp core/*.cpp io/*.cpp text/*.cpp)
halation_add_tests(file_tests ${sources} fuzz/file_parsers.cpp fuzz/parsers.cpp fuzz/samples_test.cpp)
target_compile_definitions(file_tests PRIVATE HALATION_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/fuzz/samples")
add_library(halation_test_libraries STATIC compile/libraries.cpp)
target_link_libraries(halation_test_libraries PUBLIC halation_test_folder)
halation_add_tests(compile_tests compile/compiled_test.cpp compile/lowering_test.cpp compile/programs_test.cpp)
halation_add_tests(shipping_tests compile/calls_test.cpp compile/params_test.cpp compile/targets_test.cpp
                   compile/queues_test.cpp)
halation_add_tests(consumer_tests compile/consumers_test.cpp)
halation_add_tests(inspect_tests inspect/every_pipeline_test.cpp inspect/inspect_test.cpp inspect/readable_test.cpp
                   inspect/replay_test.cpp trace/trace_test.cpp)
foreach (name IN ITEMS file_tests compile_tests shipping_tests consumer_tests inspect_tests)
    target_link_libraries(${name} PRIVATE halation_test_folder)
    target_compile_definitions(${name} PRIVATE HALATION_HALIDE_DIR="${Halide_DIR}")
endforeach ()
foreach (name IN ITEMS compile_tests shipping_tests)
    target_link_libraries(${name} PRIVATE halation_test_libraries)
    add_dependencies(${name} halation_compiler)
endforeach ()

add_library(halation_random_programs STATIC program/random_program.cpp program/sampling.cpp)
target_link_libraries(halation_random_programs PUBLIC halation_test_support)
# One program runs these prebuilt, and the other fused.
add_library(halation_program_tests OBJECT program/addresses_test.cpp program/statements_test.cpp program/totals_test.cpp)
target_compile_options(halation_program_tests PRIVATE ${least_optimisation})
target_link_libraries(halation_program_tests PUBLIC halation_random_programs)
halation_unity_by_folder(halation_program_tests)
halation_add_tests(program_backend_tests program/language_test.cpp program/meaning_test.cpp)
halation_add_tests(fused_tests program/fused_test.cpp)
target_link_libraries(program_backend_tests PRIVATE halation_program_tests)
target_link_libraries(fused_tests PRIVATE halation_program_tests halation_test_folder)
add_dependencies(fused_tests halation_compiler)

# The longest start first, so that no core idles at the end of a first run.
set_tests_properties(backend_tests compile_tests shipping_tests PROPERTIES COST 3)
set_tests_properties(consumer_tests fused_tests PROPERTIES COST 2)
# Both run every OpenCL program, which PoCL then compiles only once.
set_tests_properties(inspect_tests PROPERTIES COST 2 DEPENDS backend_tests)

# Other people's programs, to be traced. They are not ours to sanitize.
find_package(OpenCL REQUIRED)
foreach (name IN ITEMS halide_client opencl_client pipelines_client)
    add_executable(${name} trace/${name}.cpp)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
    target_compile_options(${name} PRIVATE -O0 -fno-sanitize=all)
    target_link_options(${name} PRIVATE -fno-sanitize=all)
endforeach ()
target_link_libraries(halide_client PRIVATE Halide::Halide)
target_link_libraries(pipelines_client PRIVATE Halide::Halide)
target_link_libraries(opencl_client PRIVATE OpenCL::OpenCL Threads::Threads)
add_dependencies(inspect_tests halation halide_client opencl_client pipelines_client)
# For --jit. Whoever takes the pipelines from another build takes its compiler too.
if (NOT HALATION_PIPELINES_FROM)
    add_dependencies(inspect_tests halation_compiler)
endif ()

# The parsers alone, which need no pipeline.
file(GLOB_RECURSE rewriter ../apps/halation/inspect/readable/*.cpp)
add_library(halation_fuzzing OBJECT EXCLUDE_FROM_ALL fuzz/fuzzer.cpp)
target_include_directories(halation_fuzzing PUBLIC . ../apps ../apps/halation)
if (HALATION_FUZZ)
    add_executable(fuzzer fuzz/file_parsers.cpp fuzz/parsers.cpp ${rewriter} ../apps/halation/inspect/extract.cpp
                          ../apps/halation/replay/calls.cpp ../runtime/cuda/translation.cpp
                          ../apps/halation/inspect/signatures.cpp ../apps/halation/inspect/tokens.cpp)
    target_link_libraries(fuzzer PRIVATE halation_fuzzing halation_codecs halation_planning)
    target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif ()
