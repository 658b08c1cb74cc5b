// Volumes in files. The filters themselves are compared with SciPy in python/tests/test_volumes.py.
#include <fmt/core.h>

#include "io/filtering/job.h"
#include "io/stored_files.h"
#include "support/folder.h"

namespace halation::testing {
namespace {

using ::testing::HasSubstr;

class Volumes : public InFolder {
protected:
    /// Each page is one pixel, which is the letter given for it.
    static void save_stack(const std::string& description, const std::string& letters) {
        std::vector<TiffPage> pages;
        for (const char letter : letters) {
            pages.emplace_back(1, 1, 1, 8, PHOTOMETRIC_MINISBLACK, std::string(1, letter));
        }
        pages.front().with_text(TIFFTAG_IMAGEDESCRIPTION, description);
        save("in.tif", tiff(pages));
    }

    /// Each plane of the result is the one behind it in its volume, and the last stays.
    std::string shifted(const std::string& description) {
        save_stack(description, "abcdefgh");
        save("next.npy", npy("|u1", "False", "(3, 1, 1)", std::string("\1\0\0", 3)));
        succeed("halation convolve in.tif out.tif -k next.npy --border clamp --volume");
        return fmt::format("{}", fmt::join(pages_by_libtiff("out.tif"), ""));
    }

    static std::string ome(const std::string& order, int depth) {
        return fmt::format(
                   R"(<Image><Pixels DimensionOrder="{}" SizeZ="{}" SizeC="2" SizeT="2"><TiffData/></Pixels></Image>)",
                   order, depth)
                   .insert(0, "<OME>") +
               "</OME>";
    }
};

TEST_F(Volumes, ChannelsAndTimesStayApart) {
    EXPECT_EQ(shifted("plain"), "bcdefghh");
    EXPECT_EQ(shifted("ImageJ=1.54\nimages=8\nchannels=2\nslices=2\nframes=2\nspacing=0.7\n"), "cdcdghgh");
    EXPECT_THAT(first_directory("out.tif").text(TIFFTAG_IMAGEDESCRIPTION), HasSubstr("spacing=0.7"));
    EXPECT_EQ(shifted(ome("XYZCT", 2)), "bbddffhh");
    EXPECT_EQ(shifted(ome("XYCTZ", 2)), "efghefgh");
    EXPECT_EQ(shifted(R"({"shape": [4, 2, 1, 1], "axes": "ZCYX"})"), "cdefghgh");
    EXPECT_EQ(shifted(R"({"shape": [2, 4, 1, 1]})"), "bcddfghh");

    save_stack("ImageJ=1.54\nimages=4\nchannels=2\nslices=2\n", "abcd");
    succeed("halation convolve in.tif out.npy -k 1 --volume --axes zyx");
    EXPECT_THAT(contents_of("out.npy"), ::testing::AllOf(HasSubstr("(2, 2, 1, 1)"), ::testing::EndsWith("acbd")));
    save_stack("ImageJ=1.54\nimages=2\nframes=2\n", "ab");
    EXPECT_THAT(succeed("halation dilate in.tif out.tif --size 3 --volume").err,
                HasSubstr("each volume has one plane"));
}

TEST_F(Volumes, SlabsGiveTheResultOfTheWholeVolume) {
    const Image samples = random_image({9 * 2 * 41, 7, 1, SampleType::u16}, random_);
    const std::string bytes(static_cast<const char*>(samples.data()), 2 * 9 * 2 * 41 * 7);
    for (const char* chain :
         {"blur --sigma 1 | median --size 2", "close --size 3 --border wrap", "sharpen --sigma 0.5 --border crop"}) {
        for (const auto& [axes, lengths] :
             {std::pair<std::string, std::vector<int>>{"nzyx", {2, 41, 7, 9}}, {"yxzn", {7, 9, 41, 2}}}) {
            const Pipeline pipeline(chain);
            const ConstArrayView input{samples.data(), SampleType::u16, axes, lengths};
            const Filter filter = pipeline.plan(input.page_shape(), {}, {.depth = input.depth()});
            std::vector<int> made = lengths;
            made[axes.find('z')] = filter.output_meaning().depth.value_or(0);
            made[axes.find('y')] = filter.output_shape().height;
            made[axes.find('x')] = filter.output_shape().width;
            std::string whole(2 * made[0] * made[1] * made[2] * made[3], '\0');
            filter.run_array(input, {whole.data(), SampleType::u16, axes, made});

            save("in.npy", npy("<u2", "False", fmt::format("({})", fmt::join(lengths, ", ")), bytes));
            io::run_job({pipeline, {.axes = axes}, 1}, "in.npy", "out.npy", false);
            EXPECT_THAT(contents_of("out.npy"), HasSubstr(fmt::format("({})", fmt::join(made, ", "))));
            EXPECT_TRUE(contents_of("out.npy").ends_with(whole)) << chain << axes;
        }
    }
}

TEST_F(Volumes, AStackIsAKernel) {
    save_stack("plain", std::string("\0\0\2", 3));
    std::filesystem::rename("in.tif", "psf.tif");
    save_stack("plain", "abc");
    succeed("halation convolve in.tif out.tif -k psf.tif --border wrap --volume");
    EXPECT_THAT(pages_by_libtiff("out.tif"), ::testing::ElementsAre("c", "a", "b"));
    refuse("halation convolve in.tif other.tif -k psf.tif", 2, "needs a volume");
}

TEST_F(Volumes, WhatCannotBeRightIsRefused) {
    save_stack("plain", "abc");
    refuse("halation dilate in.tif out.png --size 3 --volume", 2, "TIFF or NPY");
    refuse("halation dilate in.tif out.tif --size 3 --volume --pages 1", 2, "--pages");
    refuse("halation dilate in.tif out.tif --size 1x1x3 --volume --border crop", 2, "another border");
    refuse("halation gradient in.tif out.tif --volume", 2, "planes only");
    for (const std::string& description : {std::string("ImageJ=1.54\nslices=2\n"), ome("XYZCT", 1)}) {
        save_stack(description, "abcde");
        refuse("halation dilate in.tif out.tif --size 3 --volume", 1, "do not fit its 5 pages");
    }
    save("in.tif", tiff({{1, 1, 1, 8, PHOTOMETRIC_MINISBLACK, "a"}, {2, 1, 1, 8, PHOTOMETRIC_MINISBLACK, "bc"}}));
    refuse("halation dilate in.tif out.tif --size 3 --volume", 1, "page 1: the planes of a volume must have one size");
    make_image("in.png", {4, 4});
    refuse("halation dilate in.png out.tif --size 3 --volume", 1, "a volume is");
}

}  // namespace
}  // namespace halation::testing
