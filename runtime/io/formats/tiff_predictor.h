#pragma once

#include <tiff.h>

#include <cstdint>
#include <span>
#include <vector>

#include "io/bytes.h"
#include "io/numbers.h"

namespace halation::io {

/// Turns a row between our byte order and the form in which a TIFF stores it before compression. The horizontal
/// predictor stores each sample less the one a pixel to its left. The floating-point predictor first sorts the row's
/// bytes by significance, the highest first, and then does the same with bytes.
struct TiffPredictor {
    int kind = PREDICTOR_NONE;
    std::size_t sample_bytes = 1;  ///< 1 where samples are not whole bytes.
    std::size_t channels = 1;
    bool is_big_endian = false;

    void apply(std::span<std::uint8_t> row) const {
        if (kind == PREDICTOR_FLOATINGPOINT) {
            const std::vector samples(row.begin(), row.end());
            const std::size_t count = row.size() / sample_bytes;
            for (std::size_t rank = 0; rank < sample_bytes; ++rank) {
                copy_strided(&samples[sample_bytes - 1 - rank], sample_bytes, &row[rank * count], 1, count, 1);
            }
        }
        with_word(word_bytes(), [&, step = channels]<typename Word>(Word) {
            for (std::size_t at = kind == PREDICTOR_NONE ? 0 : row.size() / sizeof(Word); at-- > step;) {
                store<Word>(row.data(), at, load<Word>(row.data(), at) - load<Word>(row.data(), at - step));
            }
        });
        swap_bytes(row.data(), row.size(), is_big_endian ? word_bytes() : 1);
    }

    void undo(std::span<std::uint8_t> row) const {
        swap_bytes(row.data(), row.size(), is_big_endian ? word_bytes() : 1);
        with_word(word_bytes(), [row, step = channels, is_predicted = kind != PREDICTOR_NONE]<typename Word>(Word) {
            for (std::size_t channel = 0; is_predicted && channel < step; ++channel) {
                Word sum = 0;
                for (std::size_t at = channel; at < row.size() / sizeof(Word); at += step) {
                    store<Word>(row.data(), at, sum += load<Word>(row.data(), at));
                }
            }
        });
        if (kind == PREDICTOR_FLOATINGPOINT) {
            const std::vector sorted(row.begin(), row.end());
            const std::size_t count = row.size() / sample_bytes;
            for (std::size_t rank = 0; rank < sample_bytes; ++rank) {
                copy_strided(&sorted[rank * count], 1, &row[sample_bytes - 1 - rank], sample_bytes, count, 1);
            }
        }
    }

private:
    [[nodiscard]] std::size_t word_bytes() const { return kind == PREDICTOR_FLOATINGPOINT ? 1 : sample_bytes; }
};

}  // namespace halation::io
