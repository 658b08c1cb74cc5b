# halation_embed(TARGET NAME FILE): lets TARGET include "embedded/NAME.h", where halation::embedded::NAME is FILE's text.
function(halation_embed target name file)
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
    file(READ "${file}" text)
    file(CONFIGURE OUTPUT "embedded/${name}.h" @ONLY CONTENT [[
#pragma once
#include <string_view>
namespace halation::embedded {
inline constexpr std::string_view @name@ = R"embedded(@text@)embedded";
}
]])
    target_include_directories(${target} SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
endfunction()
