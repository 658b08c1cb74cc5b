#pragma once

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <array>
#include <functional>
#include <span>

#include "io/files.h"

namespace halation::io {

/// Inflates one zlib stream at a time with ISA-L, and checks its checksum. It is too large for the stack.
class Inflater {
public:
    /// Puts the next bytes of the stream into a buffer, and returns how many, which is 0 once there are no more.
    using Refill = std::function<std::size_t(std::span<std::uint8_t>)>;

    /// Errors call the file a damaged `format`.
    Inflater(const InputFile& file, const std::string& format) : file_(file), damaged_("damaged " + format + ": ") {}

    void start(Refill refill) {
        isal_inflate_init(&stream_);
        stream_.crc_flag = ISAL_ZLIB;
        refill_ = std::move(refill);
    }

    /// Throws if the stream ends first.
    void read(std::span<std::uint8_t> to) {
        while (!to.empty()) {
            to = to.subspan(inflate_some(to));
        }
    }

    /// Surplus data is harmless, but the checksum comes after it.
    void finish() {
        for (std::array<std::uint8_t, 4096> surplus{}; !has_ended();) {
            inflate_some(surplus);
        }
    }

private:
    [[nodiscard]] bool has_ended() const { return stream_.block_state == ISAL_BLOCK_FINISH; }

    /// Returns the number of bytes, which may be 0. Throws if the stream can make no progress.
    std::size_t inflate_some(std::span<std::uint8_t> to) {
        if (stream_.avail_in == 0) {
            stream_.next_in = packed_.data();
            stream_.avail_in = refill_(packed_);
        }
        const std::uint32_t packed = stream_.avail_in, room = std::min<std::size_t>(to.size(), 1 << 30);
        const bool had_ended = has_ended();
        stream_.next_out = to.data();
        stream_.avail_out = room;
        if (!had_ended && isal_inflate(&stream_) != ISAL_DECOMP_OK) {
            file_.fail(damaged_ + "the compressed data is corrupt or does not match its checksum");
        }
        if (stream_.avail_in == packed && stream_.avail_out == room && has_ended() == had_ended) {
            file_.fail(damaged_ + "not enough image data");
        }
        return room - stream_.avail_out;
    }

    const InputFile& file_;
    std::string damaged_;
    Refill refill_;
    inflate_state stream_{};
    std::array<std::uint8_t, 1 << 16> packed_{};
};

}  // namespace halation::io
