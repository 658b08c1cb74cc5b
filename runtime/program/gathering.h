#pragma once

#include "program/lattice_sums.h"
#include "program/making.h"

namespace halation::program {

/// Turns the reads at addresses into steps, and into reads in place of the images that those make.
class Gathering {
public:
    Gathering(PlanBuilder& plan, Graph& graph, Images& images, FormulaPlanner& formulas)
        : plan_(plan), graph_(graph), images_(images), formulas_(formulas) {}

    /// The expression without addresses. What it reads in place has the size of the canvas, or is a statistic.
    [[nodiscard]] int resolved(int root, const Canvas& canvas);

private:
    /// Brings each read into its simplest form for this canvas.
    int normalised(int root);
    int normalised_read(const Expression& read);
    [[nodiscard]] std::optional<std::array<Lattice, 2>> lattices_of(int read);
    [[nodiscard]] Bordered source_of(int image);

    int read_of_sum(const LatticeSum& sum);
    /// The image of a function of reads in place, at the size of those that it reads.
    int image_of_term(int term, int like);
    int filtered(int image, const std::vector<PlaneWeights>& filters, double total);
    int read_at_addresses(int read);
    int sampled(int image, const std::array<int, 3>& addresses);
    int picked(int image, int address);
    /// The value of an address, in as few bits as it came in.
    int address_value(int address, int colours);
    [[nodiscard]] std::array<Reach, 2> reach_of(const std::array<int, 3>& addresses);
    /// An image with the meaning of `source`, but for what its addresses bring.
    int add_result(int value, int source, std::span<const int> addresses, const Placement& placement);

    PlanBuilder& plan_;
    Graph& graph_;
    Images& images_;
    FormulaPlanner& formulas_;
    Canvas canvas_;
    /// By address and axis.
    std::map<std::pair<int, Op>, std::optional<Lattice>> lattices_;
    /// Images that have been made, by all that they depend on.
    std::map<Numbers, int> known_;
};

}  // namespace halation::program
