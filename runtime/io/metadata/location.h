#pragma once

#include "io/metadata/annotations.h"

/// Where a photograph was taken: a GPS position, an altitude, or the names of places. The author's own address is a
/// credit, and a map's georeferencing says what its pixels mean, so both stay.
///
/// Each function returns whether it removed anything. What cannot be parsed and may hold a location is removed too.
namespace halation::io {

inline constexpr const char* location_note = "where the picture was taken was left out; --keep-location keeps it";

/// From all kinds of metadata.
bool remove_location(Annotations& annotations);
/// From GDAL's side file `.aux.xml`, which gets a photograph's EXIF and XMP when GDAL converts one.
bool remove_aux_location(std::string& aux);

// exif_location.cpp
bool remove_exif_location(Annotations& annotations);
// location.cpp
bool remove_xmp_location(Annotations& annotations);
// photoshop.cpp
bool remove_iptc_location(Annotations& annotations);

}  // namespace halation::io
