#pragma once

#include <deque>

#include <map>
#include <optional>
#include <vector>

#include "plan/signal.h"
#include "program/bounds.h"
#include "program/missing.h"
#include "program/units.h"
#include "program/window_sums.h"

namespace halation::program {

/// The channels that a read gives to arithmetic, which works on colours and not on alpha.
[[nodiscard]] inline int colours_in(const Read& read, const Signal& image) {
    return read.channel == Read::own_channel ? image.colours() : 1;
}

/// Whether it is of an image's colours, or of one of them, and so brings that image's alpha along.
[[nodiscard]] inline bool brings_alpha(const Read& read, const Signal& image) {
    return image.has_alpha && read.channel < image.colours();
}

/// Where an expression stands.
struct ReadSetting {
    Border border = Border::reflect101;
    double border_value = 0;
    /// The read whose alpha the result has. Without one, colours are read as plain data.
    std::optional<Read> alpha = {};
};

/// The images that a program's expressions read: its definitions, and after them those that are added for them.
class Images {
public:
    struct Entry {
        Signal signal;
        Gaps gaps = {};
        Quantity quantity = {};
        Bounds bounds = {};
        /// For errors.
        std::string name = {};
        /// It is made from x or y, and it is made from no input's pixels but through totals.
        bool follows_position = false;
        bool is_pattern = false;
        /// The image whose samples it has, as floats.
        std::optional<int> copy_of = {};
    };

    Images(PlanBuilder& plan, Graph& graph, std::size_t definitions, SampleType real)
        : plan_(plan), graph_(graph), real_(real), entries_(definitions) {}

    [[nodiscard]] const Signal& operator[](int image) const { return entries_[image].signal; }
    [[nodiscard]] Entry& entry(int image) { return entries_[image]; }
    int add(Entry entry);
    [[nodiscard]] SampleType real() const { return real_; }

    /// The value that has its samples in the fewest bits. That is `as_real` if any can be missing.
    int as_given(int image);
    /// The value that formulas read: of their type, and with gaps for the missing samples.
    int as_real(int image);

    /// An expression whose window sums are reads, in which no hidden colour counts, and which loses no gap.
    [[nodiscard]] Guarded rewritten(int root, const ReadSetting& setting);

private:
    int add(int value, int source);
    int visible(int definition, double border_value);
    int read_like(const Read& read, int image);
    int visible_read(const Read& read, const ReadSetting& setting);
    int with_stand_in(const Read& read, int sum, double total_weight, const Read& alpha, double border_value);
    int read_of_sum(const WindowSum& sum, const ReadSetting& setting);

    PlanBuilder& plan_;
    Graph& graph_;
    SampleType real_;
    std::deque<Entry> entries_;
    std::map<int, int> as_real_;
    /// By the definition and the border's value.
    std::map<std::pair<int, double>, int> visible_;
};

}  // namespace halation::program
