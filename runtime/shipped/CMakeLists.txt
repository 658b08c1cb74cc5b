# `halation compile` carries these sources as text. They are compiled here only for the compiler's warnings.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(halation_shipped OBJECT ${sources})
target_include_directories(halation_shipped PRIVATE ..)
target_compile_definitions(halation_shipped PRIVATE _GNU_SOURCE)
target_link_libraries(halation_shipped PRIVATE Halide::Runtime)
