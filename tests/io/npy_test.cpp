// NumPy's kinds of number that are no sample types.
#include "io/bytes.h"
#include "io/stored_files.h"
#include "support/folder.h"

namespace halation::testing {
namespace {

using Npy = InFolder;

TEST_F(Npy, AnyByteButZeroIsTrue) {
    save("a.npy", npy("|b1", "False", "1, 3", std::string("\0\2\xFF", 3)));
    EXPECT_THAT(decode_page("a.npy").values, ::testing::ElementsAre(0, 1, 1));
}

TEST_F(Npy, LongIntegersAreFilteredInATypeWithRoomForTheirSums) {
    for (const auto& [value, type] :
         {std::pair(200, SampleType::i32), {-70000, SampleType::i32}, {1 << 30, SampleType::f64}}) {
        save("a.npy", npy(">i8", "False", "1, 1", io::integer_bytes(value, 8)));
        const DecodedPage page = decode_page("a.npy");
        EXPECT_EQ(page.header.shape.type, type) << value;
        EXPECT_THAT(page.values, ::testing::ElementsAre(value));
    }
}

}  // namespace
}  // namespace halation::testing
