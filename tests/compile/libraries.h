#pragma once

#include <string>
#include <vector>

#include "shipped/call.h"
#include "support/cases.h"
#include "support/folder.h"

namespace halation::testing {

/// A compiled filter in this process, with one input, one output and up to four params.
class Library {
public:
    /// Loads libNAME.so from the working folder.
    explicit Library(std::string name);

    [[nodiscard]] std::size_t workspace_bytes(const Shape& input, int threads) const;
    [[nodiscard]] int run_with(const halation_call& call, const ConstImageView& input, const ImageView& output,
                               std::vector<float> params = {}) const;
    /// By NAME, or with the `suffix` "_opencl" on a device.
    [[nodiscard]] int run(const ConstImageView& input, const ImageView& output, std::vector<float> params = {},
                          const std::string& suffix = "") const;

    template <typename Function>
    [[nodiscard]] Function* function(const std::string& suffix) const {
        return reinterpret_cast<Function*>(address_of(suffix));
    }

private:
    [[nodiscard]] void* address_of(const std::string& suffix) const;

    std::string name_;
    void* handle_;
};

/// A compiled filter has the kernels of `--jit`, which gets every case, and costs a C compiler's time. So it gets up to
/// `count` cases of each filter, spread over the table. With HALATION_COMPILE_ALL in the environment it gets all.
[[nodiscard]] std::vector<Case> some_cases(std::size_t count);

class WithLibraries : public InFolder {
protected:
    /// The library has only the backend of the options, so nothing else can run.
    Library load(const std::string& text, const Shape& input, const Options& options);

    /// Makes a few regions in a workspace of just the promised size that is full of junk, and expects `whole` within
    /// each and nothing written outside.
    void expect_regions(const Library& library, const ConstImageView& input, const Samples& whole, SampleType type,
                        double tolerance, const std::vector<float>& params = {});

private:
    int count_ = 0;
};

}  // namespace halation::testing
