# The rewriter of OpenCL source, which the Python package has too.
file(GLOB rewriter CONFIGURE_DEPENDS readable/*.cpp)
add_library(halation_readable STATIC ${rewriter} signatures.cpp tokens.cpp)
target_include_directories(halation_readable PUBLIC ..)
target_link_libraries(halation_readable PUBLIC halation_core)
target_compile_options(halation_readable PRIVATE ${light_optimisation})
halation_unity_by_folder(halation_readable)
