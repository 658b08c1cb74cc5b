# cmake -DSTATEMENTS=files -DOUTPUT=file -P EmbedLoopNests.cmake: writes inspect::loop_nest_of() from Halide's statements.
set(cases "")
foreach (statement IN LISTS STATEMENTS)
    cmake_path(GET statement STEM name)
    file(READ "${statement}" text)
    # Square brackets would upset CMake's lists.
    string(REGEX REPLACE "[][;]" "" text "${text}")
    string(REGEX MATCHALL "\n *(produce [^ \n]+|allocate [^\n]+|(for|gpu_block[^ ]*|gpu_thread[^ ]*) \\([^,\n]+)" lines "${text}")
    list(TRANSFORM lines REPLACE "(\n *)(for|gpu_block|gpu_thread)[^ ]* \\(" "\\1\\2 ")
    list(TRANSFORM lines REPLACE "(allocate [A-Za-z_.]+)[^\n]*( in [A-Za-z]+)[^\n]*" "\\1\\2")
    list(FILTER lines EXCLUDE REGEX "allocate [^\n]*\\*")
    string(JOIN "" nest ${lines})
    string(APPEND cases "    if (pipeline == \"${name}\") return R\"nest(${nest})nest\";\n")
endforeach ()
file(WRITE "${OUTPUT}" "#include <string_view>\nnamespace halation::inspect {\n"
           "std::string_view loop_nest_of(std::string_view pipeline) {\n${cases}    return {};\n}\n}\n")
