// Stacks, arrays and frames.
#include <fmt/core.h>

#include <algorithm>

#include "halation/files.h"
#include "io/stored_files.h"
#include "support/folder.h"

namespace halation::testing {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Pages : public InFolder {
protected:
    void make_stack(const std::string& path, const std::vector<Shape>& shapes) {
        stack_.clear();
        std::vector<ConstImageView> views;
        views.reserve(shapes.size());
        for (const Shape& shape : shapes) {
            views.emplace_back(stack_.emplace_back(random_image(shape, random_)).view());
        }
        io::write_pages(path, views);
    }

    /// The file holds these pages of the stack, blurred.
    void expect_pages(const std::string& path, int first, std::size_t count, const std::string& axes = "") {
        const std::vector<io::ImageFile> pages = io::read_pages(path, {.axes = axes});
        ASSERT_EQ(pages.size(), count) << path;
        for (std::size_t index = 0; index < count; ++index) {
            const Image expected = apply_chain(parse_chain("blur --box 3"), stack_.at(first + index).view());
            EXPECT_TRUE(is_same(samples_of(pages[index].image.view()), samples_of(expected.view()))) << path << index;
        }
    }

    const Pipeline blur_ = Pipeline("blur --box 3");

private:
    std::vector<Image> stack_;
};

TEST_F(Pages, EachIsFilteredByItselfAndTheBytesDoNotDependOnThreads) {
    std::vector<Shape> shapes(40, {33, 20, 1, SampleType::u16});
    shapes[7] = {5, 9, 3};
    for (const std::string name : {"a.tif", "a.pnm"}) {
        make_stack(name, shapes);
        for (const int compression : {0, 1}) {
            io::filter_file(blur_, name, "one" + name, {.filter = {.threads = 1}, .compression = compression});
            io::filter_file(blur_, name, "many" + name, {.filter = {.threads = 5}, .compression = compression});
            expect_pages("many" + name, 0, shapes.size());
            EXPECT_TRUE(contents_of("one" + name) == contents_of("many" + name));
        }
    }
    EXPECT_EQ(pages_by_libtiff("manya.tif").size(), shapes.size());
    refuse("halation blur a.tif out.npy --box 3 --pages all", 1, "cannot stack");
}

TEST_F(Pages, ALargePageAmongSmallOnesIsStreamedInItsTurn) {
    make_stack("a.tif", {{9, 9}, {9, 9}, {4000, 3000}, {9, 9}});
    io::filter_file(blur_, "a.tif", "a.tif", {.filter = {.threads = 3}});
    expect_pages("a.tif", 0, 4);
}

TEST_F(Pages, OtherOutputsGetTheFirstWithANoteOrThoseAskedFor) {
    for (const std::string name : {"a.tif", "a.ppm"}) {
        make_stack(name, std::vector<Shape>(3, {11, 9, 3}));
        const std::string blur = "halation blur --box 3 " + name;
        EXPECT_THAT(succeed(blur + " first.png").err, HasSubstr("only the first"));
        expect_pages("first.png", 0, 1);
        EXPECT_EQ(succeed(fmt::format("{0} last.png --pages 2; {0} all.npy --pages all", blur)).err, "");
        expect_pages("last.png", 2, 1);
        expect_pages("all.npy", 0, 3, "nyxc");
        refuse(blur + " out.png --pages 3", 1, "no page 3");
        refuse(blur + " out.png --pages all", 2, "holds one page");
        refuse(blur + " out.png --pages -1", 2, "--pages");
    }
}

TEST_F(Pages, WritingInPlaceNeverDestroysAPicture) {
    make_stack("a.tif", {{4, 4}, {4, 4}});
    refuse("halation sharpen a.tif ./a.tif --pages 0", 1, "destroy");
    refuse("halation sharpen - a.tif --format png <a.tif", 1, "destroy");
    make_image("animated.png", {4, 4});
    add_png_chunk("animated.png", "fcTL", std::string(26, '\0'));
    add_png_chunk("animated.png", "fcTL", std::string(26, '\0'));
    make_image("one.jpg", {4, 4});
    make_image("one.npy", {4, 4});
    succeed("cat one.jpg one.jpg >two.jpg; cat one.npy one.npy >two.npy");
    for (const std::string name : {"animated.png", "two.jpg", "two.npy"}) {
        EXPECT_THAT(succeed("halation sharpen " + name + " out.png").err, HasSubstr("further frames"));
        refuse(fmt::format("halation sharpen {0} {0}", name), 1, "destroy");
    }
}

TEST_F(Pages, ADamagedOneFailsTheFileAndIsNamed) {
    const TiffPage sound(2, 2, 1, 8, PHOTOMETRIC_MINISBLACK, "abcd");
    const TiffPage damaged = TiffPage(sound).with(TIFFTAG_COMPRESSION, {COMPRESSION_ADOBE_DEFLATE});
    save("a.tif", tiff({sound, sound, damaged, sound, damaged}));
    save("out.tif", "the user's older file");
    refuse("halation sharpen a.tif out.tif --threads 4", 1, "a.tif: page 2: damaged");
    const std::string whole = tiff({sound, sound});
    save("a.tif", whole.substr(0, whole.size() - 30));
    refuse("halation sharpen a.tif out.tif", 1, "a.tif: page 1: ");
    save("a.pgm", "P5 2 1 255 abP5 2 1 255 a");
    refuse("cat a.pgm | halation sharpen - out.pgm", 1, "page 1: the file is cut off");
}

TEST_F(Pages, ImageJsLargeStacksHaveOneDirectory) {
    TiffPage stack(2, 1, 1, 8, PHOTOMETRIC_MINISBLACK, "abcdef");
    save(
        "a.tif",
        tiff(
            {stack.with(TIFFTAG_STRIPBYTECOUNTS, {2}).with_text(TIFFTAG_IMAGEDESCRIPTION, "ImageJ=1.54\nimages=3\n")}));
    succeed("halation convolve a.tif out.tif -k 1");
    EXPECT_THAT(pages_by_libtiff("out.tif"), ElementsAre("ab", "cd", "ef"));
    EXPECT_THAT(contents_of("out.tif"), HasSubstr("abcdef")) << "ImageJ expects no gaps";
}

TEST_F(Pages, AFrameIsAnsweredBeforeTheNextIsSent) {
    const Outcome run = succeed(
        "coproc halation convolve - - -k 1 --bias 1 --threads 3\n"
        "exec 8<&${COPROC[0]}; for frame in ab cd ef gh; do printf 'P5 2 1 255 %s' $frame >&${COPROC[1]}\n"
        "read -r -t 60 -N 13 -u 8 answer; echo -n ${answer: -2}; done; exec {COPROC[1]}>&-; wait $!");
    EXPECT_EQ(run.out, "bcdefghi");
}

TEST_F(Pages, AnArraysAxesMayStandInAnyOrder) {
    // Each item is its own index, so that where a sample came from can be read off it.
    const std::map<char, int> lengths = {{'c', 2}, {'n', 3}, {'x', 5}, {'y', 4}};
    std::string items;
    for (int item = 0; item < 120; ++item) {
        items += static_cast<char>(item);
    }
    std::string axes = "cnxy";
    do {
        std::map<char, int> steps;
        std::string shape;
        int step = 120;
        for (const char axis : axes) {
            steps[axis] = step /= lengths.at(axis);
            shape += fmt::format("{}, ", lengths.at(axis));
        }
        save("a.npy", npy("|u1", "False", shape, items));
        const Samples page = samples_of(io::read_pages("a.npy", {.page = 2, .axes = axes}).front().image.view());
        EXPECT_EQ(page.values.at((3 * 5 + 4) * 2), 2 * steps['n'] + 3 * steps['y'] + 4 * steps['x']) << axes;
        EXPECT_EQ(page.values.at(1), 2 * steps['n'] + steps['c']) << axes;
        io::filter_file(Pipeline("convolve -k 1"), "a.npy", "out.npy", {.axes = axes});
        EXPECT_THAT(contents_of("out.npy"), HasSubstr(shape.substr(0, shape.size() - 2))) << axes;
        EXPECT_EQ(contents_of("out.npy").substr(128), items) << axes;
    } while (std::ranges::next_permutation(axes).found);
    refuse("halation sharpen a.npy out.npy", 1, "--axes nyxc");
    refuse("halation sharpen a.npy out.npy --axes cyx", 1, "names 3 axes");
    refuse("halation sharpen a.npy out.npy --axes tyxc", 2, "--axes");
}

// AddressSanitizer reserves terabytes of address space.
#ifndef HALATION_SANITIZE
TEST_F(Pages, MemoryDoesNotGrowWithTheirNumber) {
    make_image("a.pgm", {1000, 1000});
    const std::string frames = "cat $(yes a.pgm | head -n 300)";
    succeed("ulimit -v 262144;" + frames + "| halation convolve - a.tif -k 1 --threads 2;" +
            "halation convolve a.tif - -k 1 --threads 2 --format pgm --pages all | cmp - <(" + frames + ")");
}
#endif

}  // namespace
}  // namespace halation::testing
