// Animated PNG and WebP, and what keeps a WebP lossless.
#include <fmt/core.h>

#include "halation/files.h"
#include "io/bytes.h"
#include "io/formats/codec.h"
#include "io/formats/png_chunks.h"
#include "io/stored_files.h"
#include "support/folder.h"

namespace halation::testing {
namespace {

using namespace std::string_literals;
using io::integer_bytes;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using Animations = InFolder;

/// A frame of an animated PNG that is one row high.
struct RowFrame {
    std::string samples;
    int left = 0;
    int width = 3;
    int disposal = 0;  ///< 1 clears, and 2 restores.
    bool blends = false;
    int delay = 1;
    int parts_of_second = 10;
};

/// An animated PNG of 3x1 pixels, which plays 7 times.
struct RowAnimation {
    std::vector<RowFrame> frames;
    int colour_type = 0;
    int bits = 8;
    std::string colour_chunks = {};
    std::string still_picture = {};

    [[nodiscard]] std::string file() const {
        using io::png_chunk_bytes;
        const auto pixels = [](const std::string& samples) { return io::deflated('\0' + samples, 1); };
        std::string bytes = std::string(io::png_file_signature) +
                            png_chunk_bytes("IHDR", integer_bytes(3, 4) + integer_bytes(1, 4) + integer_bytes(bits, 1) +
                                                        integer_bytes(colour_type, 1) + integer_bytes(0, 3)) +
                            png_chunk_bytes("acTL", integer_bytes(frames.size(), 4) + integer_bytes(7, 4)) +
                            colour_chunks +
                            (still_picture.empty() ? "" : png_chunk_bytes("IDAT", pixels(still_picture)));
        int sequence = 0;
        for (const RowFrame& frame : frames) {
            bytes +=
                png_chunk_bytes("fcTL", integer_bytes(sequence++, 4) + integer_bytes(frame.width, 4) +
                                            integer_bytes(1, 4) + integer_bytes(frame.left, 4) + integer_bytes(0, 4) +
                                            integer_bytes(frame.delay, 2) + integer_bytes(frame.parts_of_second, 2) +
                                            integer_bytes(frame.disposal, 1) + (frame.blends ? '\1' : '\0'));
            bytes += sequence == 1 && still_picture.empty()
                         ? png_chunk_bytes("IDAT", pixels(frame.samples))
                         : png_chunk_bytes("fdAT", integer_bytes(sequence++, 4) + pixels(frame.samples));
        }
        return bytes + png_chunk_bytes("IEND", "");
    }
};

struct Played {
    std::vector<std::vector<double>> frames;
    std::vector<int> durations;
    int loops = 0;
};

Played played(const std::filesystem::path& path, const io::Decoding& decoding = {}) {
    const std::unique_ptr<io::Source> source = io::open_source(path, decoding);
    Played all;
    for (int index = 0; source->has_page(index); ++index) {
        const std::unique_ptr<io::Reader> reader = source->page(index);
        Image image(reader->header.shape);
        reader->read(image.view());
        const io::FrameTiming frame = reader->header.frame.value_or(io::FrameTiming{});
        all.frames.push_back(samples_of(image.view()).values);
        all.durations.push_back(frame.duration_ms);
        all.loops = frame.loops;
    }
    return all;
}

std::vector<std::vector<double>> frames_of(const RowAnimation& animation, const io::Decoding& decoding = {}) {
    save("a.png", animation.file());
    return played("a.png", decoding).frames;
}

TEST_F(Animations, APngsFramesAreDrawnOntoItsCanvas) {
    EXPECT_THAT(frames_of({{{"\1\2\3"}, {"\4", 1, 1, 2}, {"\5", 2, 1}}}),
                ElementsAre(ElementsAre(1, 2, 3), ElementsAre(1, 4, 3), ElementsAre(1, 2, 5)));
    EXPECT_THAT(frames_of({{{"\1\2\3", 0, 3, 1}, {"\4\5\6"}}}).back(), ElementsAre(4, 5, 6));
    EXPECT_THAT(frames_of({{{"\1\2\3", 0, 3, 1}, {"\4", 1, 1}}}),
                ElementsAre(ElementsAre(1, 255, 2, 255, 3, 255), ElementsAre(0, 0, 4, 255, 0, 0)))
        << "where the cleared canvas shows, there is alpha";
    EXPECT_THAT(frames_of({{{"\x64\xFF\x64\x80\x64\xFF"}, {"\xC8\x33\xC8\x80\xC8\0"s, 0, 3, 0, true}}, 4}).back(),
                ElementsAre(120, 255, 167, 192, 100, 255));
    EXPECT_THAT(
        frames_of({{{"\1\0\xFF\xFF\2\0\xFF\xFF\3\0\xFF\xFF"s}, {"\6\0\x33\x33"s, 0, 1, 0, true}}, 4, 16}).back(),
        ElementsAre(512, 65535, 512, 65535, 768, 65535));
}

TEST_F(Animations, APngsFramesShareItsPalette) {
    const auto with_alphas = [](const std::string& alphas) {
        return RowAnimation{{{"\x64"}, {"\x20", 1, 2, 0, true}},
                            3,
                            2,
                            io::png_chunk_bytes("PLTE", "\0\0\0\1\2\3\4\5\6"s) + io::png_chunk_bytes("tRNS", alphas)};
    };
    const io::Decoding indices{.indices = io::Decoding::Indices::always};
    EXPECT_THAT(frames_of(with_alphas("\0"s)).back(), ElementsAre(1, 2, 3, 255, 4, 5, 6, 255, 4, 5, 6, 255));
    EXPECT_THAT(frames_of(with_alphas("\0"s), indices), ElementsAre(ElementsAre(1, 2, 1), ElementsAre(1, 2, 2)));
    EXPECT_EQ(frames_of(with_alphas("\x80"), indices).back().size(), 12) << "a blend of two entries has no index";
}

TEST_F(Animations, APictureThatIsNoFrameIsLeftOutAndNotDestroyed) {
    EXPECT_THAT(frames_of({.frames = {{"\1\2\3"}, {"\4\5\6"}}, .still_picture = "\7\7\7"}),
                ElementsAre(ElementsAre(1, 2, 3), ElementsAre(4, 5, 6)));
    EXPECT_THAT(succeed("halation convolve a.png b.webp -k 1").err, HasSubstr("is no frame"));
    refuse("halation convolve a.png a.png -k 1", 1, "the picture that is no frame");
}

TEST_F(Animations, ADamagedSequenceFails) {
    const std::string whole = RowAnimation{{{"\1\2\3"}, {"\4\5\6"}, {"\7\7\7"}}}.file();
    const std::size_t second = whole.find("fcTL", whole.find("IDAT")) - 4, third = whole.rfind("fcTL") - 4;
    std::string changed = whole;
    ++changed[whole.rfind("fdAT") + 10];
    for (const auto& [bytes, cause] : std::vector<std::pair<std::string, std::string>>{
             {whole.substr(0, second) + whole.substr(third), "out of sequence"},
             {whole.substr(0, third) + io::png_chunk_bytes("IEND", ""), "announces 3 frames, but has 2"},
             {whole.substr(0, third), "cut off"},
             {changed, "CRC"},
             {RowAnimation{{{"\1\2\3"}, {"\4\5", 2, 2}}}.file(), "reaches past"},
             {RowAnimation{{{"\1\2\3"}, {"\4"}}}.file(), "page 1: damaged"}}) {
        save("a.png", bytes);
        refuse("halation convolve a.png a.png -k 1", 1, cause);
    }
}

TEST_F(Animations, FramesTimesAndLoopsAreKept) {
    const std::string first = "\1\2\3\xFF\4\5\6\0\7\7\7\x80"s;
    save("a.png", RowAnimation{{{first, 0, 3, 0, false, 1, 30},
                                {first, 0, 3, 0, false, 1, 30},
                                {"\x08\x08\x08\0"s, 2, 1, 0, false, 4, 0},
                                {"\x09\x09\x09\x09", 1, 1, 0, false, 70, 1}},
                               6}
                      .file());
    const Played input = played("a.png");
    EXPECT_THAT(input.durations, ElementsAre(33, 34, 40, 70000));
    EXPECT_EQ(succeed("copy='halation convolve -k 1 --alpha separate --threads 3'; $copy a.png b.webp --lossless;"
                      "$copy b.webp b.webp; $copy b.webp c.png --pages all --strip; $copy a.png a.png;"
                      "$copy a.png lossy.webp")
                  .err,
              "");
    for (const std::string name : {"a.png", "b.webp", "c.png", "lossy.webp"}) {
        const Played result = played(name);
        EXPECT_EQ(result.frames == input.frames, name != "lossy.webp") << name;
        EXPECT_EQ(result.durations, input.durations) << name;
        EXPECT_EQ(result.loops, 7) << name;
    }
    EXPECT_THAT(succeed("halation convolve -k 1 b.webp d.tif").err, HasSubstr("frame times"));
    EXPECT_THAT(succeed("halation convolve -k 1 b.webp d.png").err, HasSubstr("only the first of its 4 pages"));
    refuse("halation convolve -k 1 b.webp b.webp --pages 1", 1, "further pictures");
}

TEST_F(Animations, AWebpFrameIsExactWhereverItDiffersFromTheLast) {
    std::vector<Image> pages;
    std::vector<std::vector<double>> frames;
    Samples samples = samples_of(random_image({9, 7, 4}, random_).view());
    for (int page = 0; page < 30; ++page) {
        for (int change = 0; change < page % 3; ++change) {
            samples.values.at(random_.integer(0, 9 * 7 * 4 - 1)) = random_.integer(0, 255);
        }
        pages.push_back(image_of(samples, SampleType::u8));
        frames.push_back(samples.values);
    }
    std::vector<ConstImageView> views;
    std::ranges::transform(pages, std::back_inserter(views), [](const Image& page) { return page.view(); });
    io::write_pages("a.webp", views, {}, {.lossless = true});
    EXPECT_EQ(played("a.webp").frames, frames);
}

TEST_F(Animations, OtherPagesBecomeFramesOnlyIfAskedTo) {
    const TiffPage page(2, 1, 1, 8, PHOTOMETRIC_MINISBLACK, "ab");
    save("a.tif", tiff({page, page}));
    EXPECT_THAT(succeed("halation convolve -k 1 a.tif a.webp").err, HasSubstr("only the first"));
    EXPECT_THAT(played("a.webp").durations, ElementsAre(0));
    succeed("halation convolve -k 1 a.tif a.webp --pages all");
    EXPECT_THAT(played("a.webp").durations, ElementsAre(100, 100));
    save("a.tif", tiff({page, TiffPage(1, 2, 1, 8, PHOTOMETRIC_MINISBLACK, "ab")}));
    refuse("halation convolve -k 1 a.tif a.webp --pages all", 1, "2x1 and 1x2");
}

TEST_F(Animations, ALosslessWebpStaysLosslessUnlessAQualityIsGiven) {
    const Image image = random_image({37, 21, 4}, random_);
    const ConstImageView view = image.view();
    io::write_pages("a.webp", {&view, 1}, {}, {.lossless = true});
    succeed(
        "copy='halation convolve -k 1 --alpha separate'; $copy a.webp a.webp; $copy a.webp b.webp --quality 90;"
        "$copy b.webp c.webp");
    EXPECT_TRUE(is_same(samples_in("a.webp"), samples_of(view)));
    EXPECT_THAT(contents_of("c.webp"), ::testing::AllOf(HasSubstr("VP8 "), Not(HasSubstr("VP8L"))));
}

}  // namespace
}  // namespace halation::testing
