#include "support/folder.h"

namespace halation::testing {
namespace {

using ::testing::HasSubstr;
using Help = InFolder;

TEST_F(Help, AStrayWordGetsTheNearestName) {
    refuse("halation bulr in.png out.png --sigma 2", 2, "'bulr' is no command");
    refuse("halation bulr in.png out.png --sigma 2", 2, "did you mean 'blur'?");
    refuse("halation blur in.png out.png --sigam=2", 2, "did you mean '--sigma'?");
    refuse("halation blur in.png out.png --sigma 2 --border clmap", 2, "did you mean 'clamp'?");
    refuse("halation --verbose blur in.png out.png --sigma 2", 2, "'--verbose' stands where the command should");
    refuse("halation devices one two", 2, "does not take 'one'");
}

TEST_F(Help, GivesDefaultsThatDependOnTheChain) {
    EXPECT_THAT(succeed("halation apply --help").out, HasSubstr("starts with ramp"));
    EXPECT_THAT(succeed("halation compile --help").out, HasSubstr("after gradient f32"));
}

}  // namespace
}  // namespace halation::testing
