#pragma once

#include <mutex>

#include "core/stopwatch.h"

namespace halation::files {

/// A bar on standard error, drawn only on a terminal and only once the work has taken a second.
class Progress {
public:
    explicit Progress(double total) : total_(total) {}
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress();

    void advance(double amount);

private:
    std::mutex mutex_;
    Stopwatch stopwatch_;
    double total_;
    double done_ = 0;
    int shown_percent_ = -1;
};

}  // namespace halation::files
