#pragma once

#include <memory>
#include <string_view>

#include "halation/filter.h"

namespace halation {

struct Recipe;

enum class LastChannel {
    automatic,  ///< Alpha where there are 2 or 4 channels.
    alpha,
    data,  ///< A band like the others, unless a stage's `--alpha` says otherwise.
};

/// What an input is, beyond its shape.
struct InputMeaning {
    LastChannel last_channel = LastChannel::automatic;
};

/// Any chain, whatever its stages, ready to be planned. Copies share it, and any number of threads may use it at once.
class Pipeline {
public:
    /// Reads text such as "blur --sigma 2 | gradient --component x".
    explicit Pipeline(std::string_view text, const KernelLoader& load_kernel = parse_kernel);
    explicit Pipeline(const Chain& chain);

    /// If not, the input's shape gives only the width and height.
    [[nodiscard]] bool reads_input() const;
    /// The type that `Options::type` defaults to.
    [[nodiscard]] SampleType default_type(SampleType input) const;
    [[nodiscard]] Filter plan(const Shape& input, const Options& options = {}, const InputMeaning& meaning = {}) const;

private:
    friend struct Recipe;
    explicit Pipeline(std::shared_ptr<const Recipe> recipe) : recipe_(std::move(recipe)) {}

    std::shared_ptr<const Recipe> recipe_;
};

}  // namespace halation
