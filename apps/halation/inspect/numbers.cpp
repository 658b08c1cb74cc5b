#include "inspect/numbers.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdint>
#include <cstring>
#include <map>
#include <span>

namespace halation::inspect {
namespace {

template <typename Number>
std::vector<std::string> read_all(std::string_view bytes) {
    std::vector<std::string> numbers;
    for (Number number{}; bytes.size() >= sizeof number; bytes.remove_prefix(sizeof number)) {
        std::memcpy(&number, bytes.data(), sizeof number);
        numbers.push_back(fmt::format("{}", +number));
    }
    return numbers;
}

}  // namespace

std::vector<std::string> numbers_in(std::string_view bytes, std::string_view type) {
    static const std::map<std::string_view, decltype(&read_all<int>)> readers = {
        {"char", read_all<std::int8_t>},     {"uchar", read_all<std::uint8_t>},  {"short", read_all<std::int16_t>},
        {"ushort", read_all<std::uint16_t>}, {"int", read_all<std::int32_t>},    {"uint", read_all<std::uint32_t>},
        {"long", read_all<std::int64_t>},    {"ulong", read_all<std::uint64_t>}, {"float", read_all<float>},
        {"double", read_all<double>}};
    const auto reader = readers.find(type.substr(0, type.find_first_of("0123456789*")));
    if (reader != readers.end()) {
        return reader->second(bytes);
    }
    const std::span octets(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    return {fmt::format("bytes {:02x}", fmt::join(octets, ""))};
}

}  // namespace halation::inspect
