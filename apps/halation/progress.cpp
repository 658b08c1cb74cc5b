#include "progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

namespace halation {

Progress::~Progress() {
    if (shown_percent_ >= 0) {
        std::fputs("\r\x1b[K", stderr);
    }
}

void Progress::show(double done) {
    const auto percent = static_cast<int>(100 * done);
    if (percent != shown_percent_ && stopwatch_.milliseconds() > 1000 && isatty(STDERR_FILENO) != 0) {
        shown_percent_ = percent;
        std::fputs(fmt::format("\r[{:<40}] {:3}%", std::string(percent * 40 / 100, '#'), percent).c_str(), stderr);
    }
}

}  // namespace halation
