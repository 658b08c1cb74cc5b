find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)
find_package(TIFF REQUIRED)
find_library(ISAL_LIBRARY isal REQUIRED)

add_library(halation_codecs OBJECT
    codec.cpp
    exif.cpp
    files.cpp
    io.cpp
    jpeg.cpp
    npy.cpp
    orientation.cpp
    png_reader.cpp
    png_rows.cpp
    png_writer.cpp
    pnm.cpp
    tiff_handle.cpp
    tiff_pixels.cpp
    tiff_reader.cpp
    tiff_writer.cpp)
target_link_libraries(halation_codecs PUBLIC halation_planning PNG::PNG JPEG::JPEG TIFF::TIFF "${ISAL_LIBRARY}")
