find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(pugixml REQUIRED)
set(plain_libraries "")
foreach (name IN ITEMS isal deflate lcms2 webp webpdemux webpmux)
    find_library(HALATION_${name}_LIBRARY ${name} REQUIRED)
    list(APPEND plain_libraries "${HALATION_${name}_LIBRARY}")
endforeach ()

# Each folder includes only those before it: this one, metadata, formats, filtering.
file(GLOB codecs CONFIGURE_DEPENDS *.cpp metadata/*.cpp formats/*.cpp)
add_library(halation_codecs OBJECT ${codecs})
target_link_libraries(halation_codecs PUBLIC halation_planning PNG::PNG JPEG::JPEG TIFF::TIFF pugixml::pugixml
                                             nlohmann_json::nlohmann_json ${plain_libraries})

# Apart, because it alone runs filters.
file(GLOB filtering CONFIGURE_DEPENDS filtering/*.cpp)
add_library(halation_filtering OBJECT ${filtering})
target_link_libraries(halation_filtering PUBLIC halation_codecs)

halation_unity_by_folder(halation_codecs halation_filtering)
# The inner loops of PNG's filters keep a file, and so an inlining budget, of their own.
set_property(SOURCE formats/png_reader.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
