#pragma once

#include <string>

namespace halation::io {

/// Returns the orientation, as EXIF numbers it, or 1, and sets it to 1 in the packet.
int take_xmp_orientation(std::string& packet);

}  // namespace halation::io
