// Programs with several outputs, sizes of their own and totals, on files.
#include "io/filtering/job.h"
#include "io/stored_files.h"
#include "support/folder.h"

namespace halation::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class ProgramFiles : public InFolder {
protected:
    ProgramFiles() {
        save("in.pgm", "P2 4 2 255 0 1 2 3 10 11 12 13 ");
        save("three.txt", R"(twice = 2 * in
                             half = image(width(in) // 2, 1, in(2 * x, 1))
                             average = mean(in)
                             output twice
                             output half u16
                             output average)");
    }

    [[nodiscard]] std::string printed(const std::string& command) const {
        return succeed("halation " + command + " --format csv").out;
    }
};

TEST_F(ProgramFiles, EachOutputGoesToItsOwnFileInItsOwnType) {
    succeed("halation apply @three.txt in.pgm out.npy --type i16 --save half=half.png --save average=average.csv");
    EXPECT_EQ(io::read("out.npy").image.shape(), (Shape{4, 2, 1, SampleType::i16}));
    EXPECT_EQ(io::read("half.png").image.shape(), (Shape{2, 1, 1, SampleType::u16}));
    EXPECT_THAT(samples_in("half.png").values, ElementsAre(10, 12));
    EXPECT_EQ(contents_of("average.csv"), "6.5\n");
}

TEST_F(ProgramFiles, TheTotalsOfAllPagesArePrintedInTurn) {
    save("frames.pgm", "P2 2 1 255 1 2 P2 2 1 255 7 4 P2 1 1 255 9 ");
    EXPECT_EQ(printed("apply 'out = maximum(in)' frames.pgm - --pages all"), "2\n7\n9\n");
}

TEST_F(ProgramFiles, AFormatWithoutMarkersSaysWhatMissingSamplesBecame) {
    succeed("halation apply 'out = select(x == 1, -32768, 300)' signed.npy --size 3x1 --type i16");
    const std::string said = succeed("halation convolve signed.npy out.png -k 2 --nodata -32768").err;
    EXPECT_THAT(samples_in("out.png").values, ElementsAre(600, 0, 600));
    EXPECT_THAT(said, ::testing::HasSubstr("missing samples are 0 in it"));
    EXPECT_THAT(said, ::testing::Not(::testing::HasSubstr("clipped")));
}

TEST_F(ProgramFiles, TheLibraryMakesAllOutputsInOneRun) {
    const Image input = io::read("in.pgm").image;
    const Pipeline pipeline = Pipeline(contents_of("three.txt")).with_all_outputs();
    EXPECT_THAT(pipeline.outputs(), ElementsAre("twice", "half", "average"));
    const Filter filter = pipeline.plan(input.shape());
    const std::vector<Shape> shapes = filter.output_shapes();
    ASSERT_EQ(shapes.size(), 3U);
    Image twice(shapes[0]), half(shapes[1]), average(shapes[2]);
    const std::array<ConstImageView, 1> inputs = {input.view()};
    filter.run_all(inputs, std::array{twice.view(), half.view(), average.view()});
    EXPECT_THAT(samples_of(twice.view()).values, ElementsAre(0, 2, 4, 6, 20, 22, 24, 26));
    EXPECT_THAT(samples_of(half.view()).values, ElementsAre(10, 12));
    EXPECT_THAT(samples_of(average.view()).values, ElementsAre(6.5));

    EXPECT_THAT(error_of([&] { filter.run(input.view(), twice.view()); }), HasSubstr("run_all"));
    EXPECT_THAT(error_of([&] { filter.run_all(inputs, std::array{twice.view()}); }), HasSubstr("3 outputs"));
    EXPECT_THAT(error_of([&] {
                    filter.run_all(inputs, std::array{twice.view(), average.view(), half.view()});
                }),
                HasSubstr("output"));
    EXPECT_THAT(error_of([&] { io::filter_file(pipeline, "in.pgm", "out.npy"); }), HasSubstr("several outputs"));
}

TEST_F(ProgramFiles, TheFirstOutputMayReplaceTheInputThatTheOthersRead) {
    EXPECT_EQ(printed("apply @three.txt in.pgm in.pgm --save average=-"), "6.5\n");
    EXPECT_THAT(samples_in("in.pgm").values, ElementsAre(0, 2, 4, 6, 20, 22, 24, 26));
}

TEST_F(ProgramFiles, AWrongSaveIsRefusedBeforeAnythingIsWritten) {
    succeed("ln -s out.npy soft.npy; ln in.pgm hard.pgm; mkfifo pipe");
    const std::string apply = "halation apply @three.txt in.pgm out.npy --save average=average.npy --save ";
    refuse(apply + "hafl=a.npy", 2, "did you mean 'half'?");
    refuse(apply + "half", 2, "NAME=");
    refuse(apply + "half=", 2, "name is missing");
    refuse(apply + "average=a.npy", 2, "twice");
    refuse(apply + "half=a.gif", 2, "a.gif");
    for (const char* taken : {"in.pgm", "./out.npy", "average.npy", "soft.npy", "hard.pgm"}) {
        refuse(apply + "half=" + taken, 2, "a name of its own");
    }
    refuse("halation apply @three.txt in.pgm out.gif --save half=a.npy", 2, "out.gif");
    refuse("halation apply @three.txt in.pgm - --save half=-", 2, "a name of its own");
    refuse("halation apply @three.txt - out.npy --save half=a.npy <in.pgm", 2, "must be a file");
    refuse("halation apply @three.txt pipe out.npy --save half=a.npy", 2, "must be a file");
    refuse("halation apply sharpen in.pgm out.npy --save half=a.npy", 2, "'output' line");
}

TEST_F(ProgramFiles, ABatchHasAFolderForEachOutput) {
    succeed("mkdir photos; cp in.pgm photos; echo 'P1 1 1 0' >photos/notes.csv");
    const std::string apply = "halation apply @three.txt --out-dir out ";
    refuse(apply + "photos/in.pgm --save half=photos", 2, "a folder of its own");
    for (const char* taken : {"photos/", "photos/half", ".", "out", "out/half"}) {
        refuse(apply + "photos --save half=" + taken, 2, "a folder of its own");
    }
    refuse(apply + "photos --save half=-", 2, "a folder for each output");
    succeed(apply + "photos --save half=half --format csv");
    EXPECT_EQ(succeed("cat out/* half/*").out, "0,2,4,6\n20,22,24,26\n10,12\n");
}

TEST_F(ProgramFiles, ASizeIsNeededOnlyWhereTheProgramGivesNone) {
    EXPECT_EQ(printed("apply 'out = image(2, 2, 2, x / 4 + y + 10 * c)' -"), "0,10,0.25,10.25\n1,11,1.25,11.25\n");
    EXPECT_EQ(printed("apply 'out = sqrt(x - 1) / x' - --size 2x1"), "nan,0\n");
    refuse("halation apply 'out = x' out.csv", 2, "--size");
    refuse("halation apply 'out = image(2, 2, x)' in.pgm out.csv", 2, "no input");
}

TEST_F(ProgramFiles, HistogramAndScanAreCommands) {
    EXPECT_EQ(printed("histogram in.pgm - --bins 3"), "1,1,6\n");
    EXPECT_EQ(printed("histogram in.pgm - --bins 4 --range 0,16"), "4,0,2,2\n");
    EXPECT_EQ(printed("scan in.pgm - --along y --decay 0.5 --reverse"), "5,6.5,8,9.5\n10,11,12,13\n");
    succeed("halation scan in.pgm out.png --along x");
    EXPECT_THAT(samples_in("out.png").values, ElementsAre(0, 1, 3, 6, 10, 21, 33, 46));
}

TEST_F(ProgramFiles, GeoreferencingStaysOnlyWhileTheResultLiesOnItsInput) {
    constexpr int pixel_scale = 33550, tie_points = 33922;
    save("map.tif", tiff({TiffPage(8, 6, 1, 8, PHOTOMETRIC_MINISBLACK, std::string(48, 'a'))
                              .with(pixel_scale, {10, 10, 0}, TIFF_DOUBLE)
                              .with(tie_points, {0, 0, 0, 5000, 9000, 0}, TIFF_DOUBLE)}));
    const auto apply = [&](const std::string& value, const std::string& files) {
        return succeed("halation apply 'table = image(256, 1, 255 - x)\nout = " + value + "' " + files).err;
    };
    for (const char* kept : {"in - mean(in)", "table(in, 0)", "in | scan --along x"}) {
        EXPECT_EQ(apply(kept, "map.tif out.tif"), "");
        EXPECT_THAT(first_directory("out.tif").numbers(tie_points), ElementsAre(0, 0, 0, 5000, 9000, 0)) << kept;
    }
    EXPECT_EQ(apply("image(3, 3, in(2 * x + 1, 2 * y))", "map.tif out.tif"), "");
    EXPECT_THAT(first_directory("out.tif").numbers(pixel_scale), ElementsAre(20, 20, 0));
    EXPECT_THAT(first_directory("out.tif").numbers(tie_points), ElementsAre(0, 0, 0, 5005, 9005, 0));

    make_image("photo.png", {8, 6});
    save("photo.pgw", "10\n0\n0\n-10\n1005\n4995\n");
    save("photo.png.aux.xml", "<PAMDataset><GeoTransform>0, 1, 0, 0, 0, -1</GeoTransform></PAMDataset>");
    for (const char* lost : {"in(y, x)", "mean(in)", "in | histogram --bins 8"}) {
        EXPECT_THAT(apply(lost, "map.tif out.tif"), HasSubstr("no longer lies on its input")) << lost;
        EXPECT_FALSE(first_directory("out.tif").has(tie_points)) << lost;
        EXPECT_THAT(apply(lost, "photo.png other.png"), HasSubstr("photo.pgw was left out")) << lost;
        EXPECT_EQ(succeed("ls other.*").out, "other.png\n") << lost;
    }
    refuse("halation apply 'out = in(y, x)' map.tif map.tif", 1, "georeferencing");
    refuse("halation apply 'out = in(y, x)' photo.png photo.png", 1, "georeferencing");
    succeed("rm photo.png.aux.xml");
    refuse("halation apply 'out = in(y, x)' photo.png photo.png", 1, "photo.pgw");
}

TEST_F(ProgramFiles, BandsGiveTheWholeImagesResult) {
    const Image input = image_of(make_image("in.npy", {21, 701, 3}), SampleType::u8);
    for (const auto& [value, streams] : {std::pair("image(11, 351, in(2 * x, 2 * y) + in(2 * x - 1, 2 * y + 3))", true),
                                         {"image(width(in), height(in) // 7, in(x, 7 * y + 2))", true},
                                         {"image(2 * width(in), 3 * height(in), in(x / 2 - 0.25, y / 3))", true},
                                         {"in(x + clamp(in / 20 - 6, -3, 3), y + clamp(in / 10 - 12, -9.5, 4))", true},
                                         {"image(5, 900, x + y + height(in))", false},
                                         {"in(x, height - 1 - y)", false},
                                         {"in - mean(in) | scan --along y --reverse", false}}) {
        const Pipeline pipeline(std::string("out = ") + value);
        const Filter filter = pipeline.plan(input.shape());
        Image whole(filter.output_shape());
        filter.run(input.view(), whole.view());
        io::run_job({.pipeline = pipeline, .band_bytes = 1}, "in.npy", "out.npy", false);
        EXPECT_TRUE(is_same(samples_in("out.npy"), samples_of(whole.view()))) << value;
        EXPECT_TRUE(!streams || filter.input_rows({50, 1}).count < 50) << value;
    }
}

TEST_F(ProgramFiles, AFurtherImageOfAnotherSizeIsReadInStepWithTheBands) {
    const Image input = image_of(make_image("in.npy", {20, 700}), SampleType::u8);
    for (const Shape& shape : {Shape{10, 350}, {256, 1}, {3, 700}, {20, 700}, {20, 1500}}) {
        const Image other = image_of(make_image("other.npy", shape), SampleType::u8);
        for (const std::string value : {"in + other(x / 2, y / 2)", "other(in, 0)", "in + other(1, y)",
                                        "image(width(other), height(other), other(x, y) + mean(in))"}) {
            const Pipeline pipeline("input other\nout = " + value);
            const Filter filter = pipeline.plan(input.shape(), {}, {}, std::array{FurtherImage{shape}});
            Image whole(filter.output_shape());
            filter.run_with(std::array<ConstImageView, 2>{input.view(), other.view()}, whole.view());
            io::run_job({pipeline, {.further_images = {{"other", "other.npy"}}}, 1}, "in.npy", "out.npy", false);
            EXPECT_TRUE(is_same(samples_in("out.npy"), samples_of(whole.view()))) << value << ", " << shape.height;
        }
    }
}

}  // namespace
}  // namespace halation::testing
