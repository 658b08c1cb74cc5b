#include "fuzz/parsers.h"
#include "support/folder.h"

namespace halation::testing {
namespace {

namespace fs = std::filesystem;

/// Samples named "bad-..." must be refused, and the others taken. What a fuzzer finds is added to them.
TEST(Parsers, TakeOrRefuseEachSampleAndSurviveItsBeginnings) {
    int count = 0;
    for (const fs::directory_entry& folder : fs::directory_iterator(HALATION_SAMPLES)) {
        for (const fs::directory_entry& sample : fs::directory_iterator(folder)) {
            const std::string bytes = contents_of(sample);
            const std::string parser = folder.path().filename();
            EXPECT_EQ(try_parser(parser, bytes), !sample.path().filename().string().starts_with("bad-")) << sample;
            for (std::size_t size = 0; size < bytes.size(); size += 1 + size / 100) {
                EXPECT_NO_THROW(try_parser(parser, bytes.substr(0, size))) << sample << size;
            }
            ++count;
        }
    }
    EXPECT_GT(count, 20);
}

/// Otherwise the fuzzer would have to find that planner by chance.
TEST(Parsers, ASampleReachesTheBackwardPass) {
    EXPECT_NO_THROW(plan_backward(contents_of(HALATION_SAMPLES "/program/loss")));
}

}  // namespace
}  // namespace halation::testing
