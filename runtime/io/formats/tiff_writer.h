#pragma once

#include "io/formats/codec.h"

namespace halation::io {

/// `start_tiff` for a classic TIFF that would hold `classic_limit` bytes, and not 4 GiB.
std::unique_ptr<Writer> start_tiff_within(OutputFile& file, const Encoding& encoding, std::uint64_t classic_limit);

}  // namespace halation::io
