// libFuzzer's entry point. The environment variable PARSER names a folder of `samples/`.
#include <cstdint>
#include <cstdlib>

#include "fuzz/parsers.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t count) {
    halation::testing::try_parser(std::getenv("PARSER"), {reinterpret_cast<const char*>(bytes), count});
    return 0;
}
