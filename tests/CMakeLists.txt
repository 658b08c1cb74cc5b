find_package(GTest REQUIRED)
include(GoogleTest)

# halation_add_tests(NAME SOURCES file... [LIBRARIES target...])
function(halation_add_tests name)
    cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "SOURCES;LIBRARIES")
    add_executable(${name} ${ARG_SOURCES})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
    target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
    target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES} GTest::gmock GTest::gtest_main)
    gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endfunction()

add_subdirectory(text)

add_subdirectory(io)

add_subdirectory(filters)

add_subdirectory(opencl)

add_subdirectory(inspect)

add_subdirectory(cli)

add_subdirectory(compile)
