#include "steps/geometry.h"

namespace halation {

int stand_in(int at, int length, Border border) {
    if (at >= 0 && at < length) {
        return at;
    }
    const auto phase = [&](int period) { return (at % period + period) % period; };
    switch (border) {
        case Border::constant:
            return -1;
        case Border::wrap:
            return phase(length);
        case Border::symmetric:
            return std::min(phase(2 * length), 2 * length - 1 - phase(2 * length));
        case Border::reflect101:
            return length == 1 ? 0 : std::min(phase(2 * length - 2), 2 * length - 2 - phase(2 * length - 2));
        case Border::clamp:
        case Border::crop:
            break;
    }
    return std::clamp(at, 0, length - 1);
}

Span held(Span wanted, int length, Border border) {
    int first = wanted.first;
    int last = wanted.end() - 1;
    if (border == Border::wrap && (first < 0 || last >= length)) {
        return {0, length};
    }
    if (border == Border::reflect101 || border == Border::symmetric) {
        first = std::min(first, 2 * length - 2 - last);
        last = std::max(last, -wanted.first);
    }
    first = std::clamp(first, 0, length - 1);
    return {first, std::clamp(last, first, length - 1) - first + 1};
}

}  // namespace halation
