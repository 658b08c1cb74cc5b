#pragma once

#include <set>

#include "plan/gathers.h"
#include "program/formulas.h"
#include "program/images.h"

namespace halation::program {

/// What an image is made on.
struct Canvas {
    Frame frame;
    /// 0 where they follow from what is read.
    int channels = 0;
    /// For an image that has none from its reads.
    Placement placement = {};
    Reading reading = {};
    std::string name = {};
    /// `image` has given it its size, so what it reads in place may have any other.
    bool is_own = false;
};

/// Makes the steps of expressions that read only in place and at offsets, and works out what the result means.
class FormulaPlanner {
public:
    struct Wanted {
        /// A formula's one expression, or those that are joined.
        std::vector<int> expressions;
        Definition::Kind kind = Definition::Kind::formula;
        /// In the order written, as far as that is known.
        std::vector<int> reads = {};
        /// No alpha comes along.
        bool is_plain_data = false;
    };

    FormulaPlanner(const Program& program, PlanBuilder& plan, Graph& graph, Images& images, bool is_generated);

    /// Returns the image that it adds.
    int image_of(const Wanted& wanted, const Canvas& canvas);

    /// With the numbers of those params that cannot change once it is planned.
    [[nodiscard]] int with_known_params(int root);
    [[nodiscard]] Bounds bounds_of(int root);
    /// Without alpha.
    [[nodiscard]] int channels_in(int root, const Canvas& canvas) const;
    /// Whether it is made from x or y, directly or through other formulas.
    [[nodiscard]] bool follows_position(int root) const;
    /// That of the first read that lies on the input, or else nowhere if there are reads.
    [[nodiscard]] Placement placement_of(const std::vector<int>& roots, const Canvas& canvas) const;

private:
    /// An expression for some of an image's channels.
    struct Channels {
        int root = 0;
        /// Without alpha.
        int count = 1;
        /// The read whose alpha it has, and whether all that bring one are of a single colour.
        std::optional<Read> alpha = {};
        bool is_alpha_borrowed = true;
        /// It also has what differs only from pixel to pixel, or only from channel to channel.
        bool is_mixed = false;
    };

    [[nodiscard]] Channels survey(const Wanted& wanted, int root, const Canvas& canvas) const;
    [[nodiscard]] std::vector<Channels> channels_of(const Wanted& wanted, const Canvas& canvas);
    [[nodiscard]] std::optional<int> as_it_is(const Wanted& wanted, const Canvas& canvas);
    void describe_units(const std::vector<Channels>& parts, Images::Entry& made) const;
    void crop(const std::vector<int>& roots, Signal& result);
    /// Hands an expression to the builder, for one channel or for all.
    int copy(int root, int channel, FormulaBuilder& builder);
    [[nodiscard]] std::set<int> parts_for_all_channels(const std::vector<int>& parts) const;
    Read read_of(const Read& read, int channel);

    const Program& program_;
    PlanBuilder& plan_;
    Graph& graph_;
    Images& images_;
    bool is_generated_;
    /// By the value and its channel.
    std::map<std::pair<int, int>, int> planes_;
    /// By image, those at which the program reads it.
    std::map<int, std::set<std::pair<int, int>>> offsets_;
    /// Of the image that is being made.
    FormulaSetting setting_;
    Window crop_;
};

}  // namespace halation::program
