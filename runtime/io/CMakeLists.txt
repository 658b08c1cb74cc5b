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
add_library(halation_codecs OBJECT
    bytes.cpp
    files.cpp
    numbers.cpp
    metadata/annotations.cpp
    metadata/exif.cpp
    metadata/geotiff.cpp
    metadata/photoshop.cpp
    metadata/stack_descriptions.cpp
    metadata/tags.cpp
    metadata/xmp.cpp
    formats/codec.cpp
    formats/colour.cpp
    formats/jpeg.cpp
    formats/jpeg_segments.cpp
    formats/kernel_files.cpp
    formats/npy_reader.cpp
    formats/npy_writer.cpp
    formats/orientation.cpp
    formats/png_chunks.cpp
    formats/png_reader.cpp
    formats/png_rows.cpp
    formats/png_writer.cpp
    formats/pnm.cpp
    formats/tiff_blocks.cpp
    formats/tiff_handle.cpp
    formats/tiff_metadata.cpp
    formats/tiff_pixels.cpp
    formats/tiff_reader.cpp
    formats/tiff_writer.cpp
    formats/webp.cpp)
target_link_libraries(halation_codecs PUBLIC halation_planning PNG::PNG JPEG::JPEG TIFF::TIFF pugixml::pugixml
                                             nlohmann_json::nlohmann_json ${plain_libraries})

# Apart, because it alone runs filters.
add_library(halation_filtering OBJECT
    filtering/batch.cpp
    filtering/filter_file.cpp
    filtering/fitting.cpp
    filtering/further_images.cpp
    filtering/notes.cpp
    filtering/page_plan.cpp
    filtering/page_run.cpp
    filtering/planning.cpp
    filtering/stream.cpp
    filtering/walk.cpp
    filtering/whole_images.cpp)
target_link_libraries(halation_filtering PUBLIC halation_codecs)

halation_unity_by_folder(halation_codecs halation_filtering)
# The inner loops of PNG's filters keep a file, and so an inlining budget, of their own.
set_property(SOURCE formats/png_rows.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
