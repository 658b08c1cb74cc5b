#include "support/folder.h"

namespace halation::testing {
namespace {

using ::testing::HasSubstr;

class Folders : public InFolder {
protected:
    Folders() {
        succeed("mkdir -p tree/one/deep tree/two");
        make_image("tree/one/deep/a.png", {4, 4});
        make_image("tree/two/a.png", {4, 4});
        save("tree/notes.txt", "P1 is the first priority");
    }

    [[nodiscard]] std::string files_in(const std::string& folder) const {
        return succeed("find " + folder + " -type f -printf '%P\\n' | LC_ALL=C sort").out;
    }
};

TEST_F(Folders, ATreeIsMirroredAndOtherFilesAreNamedAndSkipped) {
    succeed("mkfifo tree/pipe.png; cp tree/two/a.png tree/unnamed; touch tree/{.a.png,two/b.HEIC}");
    EXPECT_THAT(succeed("halation sharpen tree --out-dir out").err,
                HasSubstr("format: pipe.png, two/b.HEIC and 2 more"));
    EXPECT_EQ(files_in("out"), "one/deep/a.png\ntwo/a.png\nunnamed\n");
    succeed("halation sharpen tree/two/a.png alone.png; cmp alone.png out/two/a.png; cmp alone.png out/unnamed");
}

TEST_F(Folders, HiddenPicturesAreNotPublishedUnlessTheyAreNamed) {
    succeed("cp -r tree/two tree/.thumbnails; cp tree/two/a.png tree/two/.trashed-1-b.png");
    EXPECT_THAT(succeed("halation sharpen tree --out-dir out").err,
                HasSubstr("hidden, unless it is named as an input: .thumbnails, two/.trashed-1-b.png\n"));
    EXPECT_EQ(files_in("out"), "one/deep/a.png\ntwo/a.png\n");
    succeed("halation sharpen tree/.thumbnails tree/two/.trashed-1-b.png --out-dir named");
    EXPECT_EQ(files_in("named"), ".trashed-1-b.png\na.png\n");
}

TEST_F(Folders, AWalkFollowsNoLoopAndStaysOutOfItsOutput) {
    succeed(
        "ln -s .. tree/one/up; ln -s ../.. tree/one/top; ln -s self tree/self; ln -s two tree/same; ln -s out/two "
        "tree/done");
    succeed(
        "halation sharpen tree --out-dir tree/out/ --format jpg; halation sharpen tree/ --out-dir tree/out --format "
        "jpg");
    EXPECT_EQ(files_in("tree/out"), "one/deep/a.jpg\nsame/a.jpg\ntwo/a.jpg\n");
}

TEST_F(Folders, OverviewsAndMasksAreNoImages) {
    make_image("tree/map.tif", {4, 4});
    save("tree/map.tfw", "1\n0\n0\n-1\n0\n0\n");
    succeed("cp tree/map.tif tree/map.tif.ovr; cp tree/map.tif tree/lost.tif.MSK");
    succeed("halation sharpen tree --out-dir out; halation sharpen tree/map.* --out-dir listed");
    EXPECT_EQ(files_in("out"), "map.tfw\nmap.tif\none/deep/a.png\ntwo/a.png\n");
    EXPECT_EQ(files_in("listed"), "map.tfw\nmap.tif\n");
}

TEST_F(Folders, ABatchResumes) {
    succeed("mkdir -p out/two; echo kept >out/two/a.png; halation sharpen tree --out-dir out --skip-existing");
    EXPECT_EQ(files_in("out"), "one/deep/a.png\ntwo/a.png\n");
    EXPECT_EQ(contents_of("out/two/a.png"), "kept\n");
    refuse("halation sharpen tree b.png", 1, "--out-dir");
    refuse("halation sharpen tree/two/a.png b.png --skip-existing", 2, "--out-dir");
}

TEST_F(Folders, NoResultReplacesAnotherOrAnotherInput) {
    refuse("halation sharpen tree/one/deep tree/two --out-dir out", 2, "would both be written");
    succeed("mkdir tree/tree; cp tree/two/a.png tree/a.png; cp tree/two/a.png tree/tree/a.png");
    refuse("halation sharpen tree --out-dir .", 2, "would replace the input");
}

TEST_F(Folders, ATreeIsFilteredInPlacePastADamagedImage) {
    succeed("halation sharpen tree/two/a.png expected.png; truncate -s 40 tree/one/deep/a.png");
    const Outcome run = shell("halation sharpen tree --out-dir tree");
    EXPECT_EQ(run.status, 1);
    EXPECT_THAT(run.err, HasSubstr("error: tree/one/deep/a.png"));
    EXPECT_TRUE(is_same(samples_in("tree/two/a.png"), samples_in("expected.png")));
}

}  // namespace
}  // namespace halation::testing
