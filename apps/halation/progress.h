#pragma once

#include "core/stopwatch.h"

namespace halation {

/// A bar on standard error, drawn only on a terminal and only once the work has taken a second.
class Progress {
public:
    Progress() = default;
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress();

    /// From 0 to 1.
    void show(double done);

private:
    Stopwatch stopwatch_;
    int shown_percent_ = -1;
};

}  // namespace halation
