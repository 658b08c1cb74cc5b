get_property(statements GLOBAL PROPERTY HALATION_STATEMENTS)
add_custom_command(OUTPUT loop_nests.cpp
                   COMMAND "${CMAKE_COMMAND}" "-DSTATEMENTS=${statements}" -DOUTPUT=loop_nests.cpp
                           -P "${PROJECT_SOURCE_DIR}/cmake/EmbedLoopNests.cmake"
                   DEPENDS halation_pipelines "${PROJECT_SOURCE_DIR}/cmake/EmbedLoopNests.cmake"
                   VERBATIM)
add_library(halation_loop_nests STATIC loop_nests.cpp)

# The program but for its command line, so that tests can call it.
add_library(halation_tools STATIC
    dump/dump.cpp
    dump/recording.cpp
    dump/replay.cpp
    files/batch.cpp
    files/filter_files.cpp
    files/fitting.cpp
    files/progress.cpp
    files/remarks.cpp
    files/stream.cpp
    inspect/check.cpp
    inspect/extract.cpp
    inspect/readable/expressions.cpp
    inspect/readable/folding.cpp
    inspect/readable/naming.cpp
    inspect/readable/readable.cpp
    inspect/report.cpp
    inspect/signatures.cpp
    inspect/tokens.cpp
    messages.cpp)
target_include_directories(halation_tools PUBLIC . ..)
target_link_libraries(halation_tools PUBLIC halation_codecs halation_core halation_loop_nests nlohmann_json::nlohmann_json)
halation_embed(halation_tools replay_support dump/replay_support.c)
halation_embed(halation_tools report_style inspect/report.css)

add_executable(halation_program
    bench_command.cpp
    command_line.cpp
    compile_command.cpp
    devices_command.cpp
    filter_command.cpp
    inspect_command.cpp
    main.cpp
    settings.cpp)
set_target_properties(halation_program PROPERTIES OUTPUT_NAME halation EXPORT_NAME program)
target_link_libraries(halation_program PRIVATE halation_tools CLI11::CLI11)
# Nothing here runs often enough to repay the compiler's time.
target_compile_options(halation_program PRIVATE -Og)
target_compile_definitions(halation_program PRIVATE
    HALATION_VERSION="${PROJECT_VERSION}"
    HALATION_HALIDE_DIR="${Halide_DIR}"
    HALATION_HALIDE_LIBRARY="$<TARGET_SONAME_FILE_NAME:Halide::Halide>")
