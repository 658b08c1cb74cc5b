#include "support/folder.h"

namespace halation::testing {
namespace {

using ::testing::HasSubstr;
using Help = InFolder;

TEST_F(Help, AStrayWordGetsTheNearestName) {
    refuse("halation bulr in.png out.png --sigma 2", 2, "'bulr' is not a command");
    refuse("halation apply sharpen in.png out.png --linear", 2, "inside the chain");
    refuse("halation apply '255 - in' in.png out.png", 2, "out = ");
    EXPECT_THAT(shell("halation apply 'out = pow(in, 2)' in.png out.png").err, ::testing::HasSubstr("a^b"));
    refuse("halation blur in.png out.png --sigma 1,2,2,2", 2, "one number or two");
    refuse("halation median in.png out.png --size 3,5", 2, "such as 5x3");
    refuse("halation bulr in.png out.png --sigma 2", 2, "did you mean 'blur'?");
    refuse("halation blur in.png out.png --sigam=2", 2, "did you mean '--sigma'?");
    refuse("halation blur in.png out.png --sigma 2 --border clmap", 2, "did you mean 'clamp'?");
    refuse("halation --verbose blur in.png out.png --sigma 2", 2, "'--verbose' stands where the command should");
    refuse("halation devices one two", 2, "does not take 'one'");
    refuse("halation trace python3 mine.py", 2, "put -- before the application");
}

TEST_F(Help, GivesDefaultsThatDependOnTheChain) {
    EXPECT_THAT(succeed("halation apply --help").out, HasSubstr("reads no image"));
    EXPECT_THAT(succeed("halation compile --help").out, HasSubstr("after gradient f32"));
}

TEST_F(Help, FeedsTheShellsCompletion) {
    const auto completions = [&](const std::string& line) {
        return succeed("source $SOURCE/apps/halation/completion.bash; COMP_WORDS=(" + line +
                       "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _halation halation; echo ${COMPREPLY[*]}")
            .out;
    };
    EXPECT_EQ(completions("halation de"), "derivative deconvolve devices\n");
    EXPECT_EQ(completions("halation --v"), "--version\n");
    EXPECT_EQ(completions("halation convolve in.png --ker"), "--kernel\n");
    EXPECT_EQ(completions("halation blur --bo"), "--box --border --border-value\n");
    EXPECT_EQ(completions("halation blur de"), "\n");
}

}  // namespace
}  // namespace halation::testing
