#pragma once

#include <functional>
#include <vector>

#include "parts/loops.h"

namespace halation::generators {

/// A sum of `count` terms, 1 or more, in their order. Each addition is rounded by itself.
[[nodiscard]] Expr sum_in_order(int count, const std::function<Expr(int)>& term);

/// For a CPU: a row of samples that is written vector by vector, at places that the definition chooses. That serves
/// where a vector is a pixel, or one phase of a row. A vector may reach past its pixel, since the next one overwrites
/// what it spills. The row is made for each strip of its host.
class WrittenRow {
public:
    /// The vectors of `lanes` each come in blocks of `unrolled`, and the blocks in `rounds`.
    struct Vectors {
        int lanes = 1;
        int unrolled = 1;
        Expr blocks;
        Expr rounds = 1;
    };
    struct Lane {
        Expr lane, vector, block, round;
    };
    /// A sample is the sum of `count` of these.
    struct Terms {
        Expr count;
        std::function<Expr(const Lane&, const Expr& index)> term;
    };

    WrittenRow(const Site& site, const std::string& name);

    void write(const Vectors& vectors, const std::function<Expr(const Lane&)>& place, const Terms& terms);
    /// Writes whole pixels, `unrolled` of them at a time, and so up to `unrolled - 1` more than `pixels`. A term gets
    /// the pixel and the channel. With `is_exact`, it is asked only for channels that exist, of which there are 4 or
    /// more.
    void write_pixels(const Expr& pixels, const Expr& channels, int unrolled, bool is_exact, const Expr& count,
                      const std::function<Expr(const Expr& pixel, const Expr& channel, const Expr& index)>& term);

    [[nodiscard]] Expr operator()(const Expr& x) const { return row_(x, machine_.y); }
    void schedule(const Loops& loops, bool is_allocated_once = true) const;

private:
    Machine machine_;
    Type type_;
    Func row_;
};

}  // namespace halation::generators
