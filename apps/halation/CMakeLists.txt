# The program but for its command line, so that tests can call it.
add_library(halation_tools STATIC
    dump/edits.cpp
    dump/recorder.cpp
    dump/recording.cpp
    dump/replay.cpp
    dump/sources.cpp
    dump/traced_program.cpp
    dump/tracer.cpp
    dump/watcher.cpp
    inspect/check.cpp
    inspect/extract.cpp
    ../common/messages.cpp
    profile/profile.cpp
    profile/table.cpp
    profile/yardstick.cpp
    replay/calls.cpp
    replay/comparing.cpp
    replay/player.cpp
    replay/reading.cpp
    report/loop_nest.cpp
    report/profile.cpp
    report/report.cpp
    report/timeline.cpp)
find_package(ZLIB REQUIRED)
find_path(HALATION_DTL_FOLDER dtl/dtl.hpp REQUIRED)
target_include_directories(halation_tools PUBLIC . .. ../common)
target_include_directories(halation_tools SYSTEM PRIVATE "${HALATION_DTL_FOLDER}")
target_link_libraries(halation_tools PUBLIC halation_filtering halation_codecs halation_readable
                      nlohmann_json::nlohmann_json ZLIB::ZLIB)
target_compile_definitions(halation_tools PRIVATE HALATION_LAYER="${HALATION_LAYER}")
target_compile_options(halation_tools PRIVATE ${light_optimisation})
halation_embed(halation_tools replay_support dump/replay_support.c)
halation_embed(halation_tools report_style report/report.css)

add_executable(halation_program
    bench_command.cpp
    chosen_device.cpp
    command_line.cpp
    compile_command.cpp
    devices_command.cpp
    filter_command.cpp
    inspect_command.cpp
    main.cpp
    replay_command.cpp
    settings.cpp
    trace_command.cpp)
add_dependencies(halation_program halation_layer)
set_target_properties(halation_program PROPERTIES OUTPUT_NAME halation EXPORT_NAME program)
target_link_libraries(halation_program PRIVATE halation_tools CLI11::CLI11)
# Nothing here runs often enough to repay the compiler's time.
target_compile_options(halation_program PRIVATE ${least_optimisation})
target_compile_definitions(halation_program PRIVATE HALATION_VERSION="${PROJECT_VERSION}")
halation_unity_by_folder(halation_tools halation_program)
