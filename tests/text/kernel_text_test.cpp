#include "text/kernel_text.h"

#include <numeric>

#include "core/words.h"
#include "support/folder.h"

namespace halation::testing {
namespace {

using namespace std::string_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

const Kernel clean{3, 2, {1, -2.5, 3, 4, 0.05, 6}};

TEST(KernelText, InlineSpellings) {
    for (const char* text : {"1,-2.5,3;4,0.05,6", "1 -2.5 3; 4 5e-2 +6", "1\t\u22122.5\t3\n4\t.05\t6 # comment",
                             "[1 -2.5 3; 4 0.05 6]", "[[ 1.  -2.5  3. ]\n [ 4.   0.05\n 6. ]]",
                             "array([[1, -2.5, 3],\n       [4, 0.05, 6]], dtype=float32)", "3x2: 1,-2.5,3 4,0.05,6"}) {
        EXPECT_EQ(parse_kernel(text), clean) << text;
    }
}

TEST(KernelText, FilesAsProgramsSaveThem) {
    for (const auto& [name, text] : std::vector<std::pair<std::string, std::string>>{
             {"notepad.txt", "\uFEFF1 -2.5 3\r\n\r\n4 0.05 6\r\n"},
             {"titled.txt", "My 3x2 kernel [draft]\n1 -2.5 3\n4 0.05 6"},
             {"german.CSV", "1;-2,5;3\r\n4;0,05;6\r\n;;\r\n"},
             {"german.txt", "1;-2,5;3\n4;0,05;6\n"},
             {"quoted.csv", "\"1\",\"-2,5\",\"3\"\n\"4\",\"0,05\",\"6\"\n"},
             {"offset.csv", ",,,,\n,1,-2.5,3,\n,4,0.05,6,\n"},
             {"savetxt.txt", "# made by numpy\n1.0e+00 -2.5e+00 3.0e+00\n4.0e+00 5.0e-02 6.0e+00\n"},
             {"matlab.m", "k = [1, -2.5, 3; 4, 0.05, 6];\n"},
             {"old_mac.txt", "1 -2.5 3\r4 0.05 6\r"},
             {"pasted.txt", "1\t-2,5\t3\r\n4\t0,05\t6\r\n"},
             {"offset.tsv", "Weights, final\n\t1\t-2,5\t3\t\n\t4\t0,05\t6\t\n"},
             {"typeset.txt", "1 \u20132.5 3\n4 0.05 6\n"},
             {"fenced.md", "Here it is:\n\n```text\n1 -2.5 3\n4 0.05 6\n```\n"},
             {"fenced_array.md", "```python\nk = np.array([[1, -2.5, 3],\n  [4, 0.05, 6]])\n```\n"},
             {"pandas.csv", ",0,1,2\n0,1.0,-2.5,3.0\n1,4.0,0.05,6.0\n"},
             {"pandas_printed.txt", "     0     1    2\n0  1.0 -2.50  3.0\n1  4.0  0.05  6.0\n"},
             {"named.csv", ",left,middle,right\ntop,1,-2.5,3\nbottom,4,0.05,6\n"},
             {"r.csv", "\"\",\"V1\",\"V2\",\"V3\"\n\"1\",1,-2.5,3\n\"2\",4,0.05,6\n"},
             {"r.txt", "\"V1\" \"V2\" \"V3\"\n\"1\" 1 -2.5 3\n\"2\" 4 0.05 6\n"},
             {"vips.mat", "3 2\n1 -2.5 3\n4 0.05 6\n"}}) {
        EXPECT_EQ(parse_kernel_file(text, name), clean) << name;
    }
}

TEST(KernelText, HeadersAndFractions) {
    EXPECT_EQ(parse_kernel_file("2 1 8 128\n1 7\n", "k.con"), (Kernel{2, 1, {1, 7}, {}, 8, 128}));
    EXPECT_EQ(parse_kernel("2x1+0+0: 1 7").anchor, (Anchor{0, 0}));
    EXPECT_EQ(parse_kernel("1/4,1/2,1/3"), (Kernel{3, 1, {3, 6, 4}, {}, 12}));
}

TEST(KernelText, ErrorsGiveFilePlaceAndCause) {
    for (const auto& [text, place, cause] :
         std::vector<std::array<std::string, 3>>{{"1 2 3\n4 5\n", "row 2, column 3", "has 2 cells"},
                                                 {"1,2\n3,four\n", "row 2, column 2", "four"},
                                                 {"1,nan\n3,4\n", "row 1, column 2", "not a finite number"},
                                                 {"1,,2\n3,4,5\n", "row 1, column 2", "empty"},
                                                 {"1,2\n3,#DIV/0!\n", "row 2, column 2", "#DIV/0!"},
                                                 {"0,5;1\n1.200;2\n", "row 2, column 1", "thousands"},
                                                 {"1/0\n", "row 1, column 1", "divides by 0"},
                                                 {"0,5 0,25\n0,5 0,25\n", "row 1", "decimal commas"},
                                                 {"0,25\n0,5\n0,25\n", "row 1", "decimal commas"},
                                                 {"0,1,2\n1,2,1\n2,4,2\n1,2,1\n", "row 1", "pandas"},
                                                 {"0,1,2\n0.5,1.0,0.5\n1.0,2.0,1.0\n", "row 1", "pandas"},
                                                 {"0\n0.25\n0.5\n0.25\n", "row 1", "pandas"},
                                                 {"```\n1 2\n```\n```\n3 4\n```\n", "row 2 (line 4)", "```"},
                                                 {"\xFF\xFE\x31\0"s, "", "UTF-16"},
                                                 {"# nothing\n", "", "no numbers"}}) {
        const std::string contents = text;
        EXPECT_THAT(error_of([&] { std::ignore = parse_kernel_file(contents, "k.txt"); }),
                    AllOf(HasSubstr("k.txt: " + place), HasSubstr(cause)));
    }
}

TEST(KernelText, ThousandsSeparatorsAreNotGuessed) {
    for (const std::string number :
         {"1,200", "1.200", "1 200", "1'200", "1\u00A0200", "1\u202F200", "1\u2019200", "-12,000", "1,200.5"}) {
        for (const char* layout :
             {"900\t{0}\t900\n900\t{0}\t900\n", "900;{0};900\n900;{0};900\n", "900,\"{0}\",900\n900,\"{0}\",900\n",
              "Weights [draft]\n900, {0}, 900\n900, {0}, 900\n"}) {
            const std::string text = fmt::format(fmt::runtime(layout), number);
            EXPECT_THAT(error_of([&] { std::ignore = parse_kernel_file(text, "k.txt"); }),
                        AllOf(HasSubstr("row 1"), ::testing::ContainsRegex("thousands|decimal commas")))
                << text;
        }
    }
    for (const auto& [name, text, number] :
         std::vector<std::array<std::string, 3>>{{"k.csv", "1,200\n2,400\n1,200\n", "'1,200'"},
                                                 {"k.tsv", "1,200\n2,400\n1,200\n", "'1,200'"},
                                                 {"k.txt", "1 200\n2 400\n1 200\n", "'1 200'"},
                                                 {"k.csv", "900,5,000,900\n", "'5,000'"},
                                                 {"k.csv", "1/1,024;1/2\n", "'1,024'"},
                                                 {"k.mat", "2\t1\n1,200\t900\n", "'1,200'"}}) {
        EXPECT_THAT(error_of([name = name, text = text] { std::ignore = parse_kernel_file(text, name); }),
                    AllOf(HasSubstr(number), HasSubstr("thousands")));
    }
}

TEST(KernelText, NumbersThatOnlyResembleThousandsAreRead) {
    for (const auto& [text, weights] :
         std::vector<std::pair<std::string, std::vector<double>>>{{"0,250\t1,500\t900\n", {0.25, 1.5, 900}},
                                                                  {"1,200;1,5;900\n", {1.2, 1.5, 900}},
                                                                  {"1.2000\t1.200\t900\n", {1.2, 1.2, 900}},
                                                                  {"1234,500;1,200;1\n", {1234.5, 1.2, 1}},
                                                                  {"1,1.414,1\n", {1, 1.414, 1}},
                                                                  {"1.000\t2.000\t1.000\n", {1, 2, 1}},
                                                                  {"[900\t1.200\t900]\n", {900, 1.2, 900}},
                                                                  {"1,200,1\n", {1, 200, 1}},
                                                                  {"1 200 1\n", {1, 200, 1}},
                                                                  {"1\t200\n", {1, 200}},
                                                                  {"1, 200\n", {1, 200}},
                                                                  {"100,200\n300,400\n", {100, 200, 300, 400}},
                                                                  {"  1,200,  1\n", {1, 200, 1}},
                                                                  {"100,050,001\n", {100, 50, 1}},
                                                                  {",V1\n1,200\n2,400\n", {200, 400}}}) {
        EXPECT_EQ(parse_kernel_file(text, "k.csv").weights, weights) << text;
    }
    EXPECT_THAT(parse_kernel("1,200").weights, ElementsAre(1, 200));
    EXPECT_THAT(parse_kernel("900,1.125").weights, ElementsAre(900, 1.125));
    EXPECT_THAT(parse_kernel_file("2 1\n1.125\t900\n", "k.mat").weights, ElementsAre(1.125, 900));
}

TEST(KernelText, TitlesAreDroppedAndRowsOfWeightsAreNot) {
    const std::string rest = "\n2 4 2\n1 2 1\n";
    for (const char* title :
         {"Smoothing", "a b c", "w1 w2 w3", "Gaussian sigma 1", "sigma = 1.5", "3x3 blur", "Kernel 3 x 3, version 2",
          "Exported 2024-01-05", "\u042F\u0434\u0440\u043E 1", "sep=,"}) {
        EXPECT_EQ(parse_kernel_file(title + rest, "k.txt"), (Kernel{3, 2, {2, 4, 2, 1, 2, 1}})) << title;
    }
    for (const char* row : {"k = 1 2 1", "kernel: 1 2 1", "weights are 1, 2, 1", "k = 1 2", "1 2 1 top row here",
                            "1.0f 2.0f 1.0f", "{1, 2, 1},", "O 1 O", "sqrt(2) 1 sqrt(2)", "nan nan nan",
                            "\u00BC \u00BD \u00BC", "\u20141 \u20142 \u20141", "25% 50% 25%"}) {
        EXPECT_THAT(error_of([&] { std::ignore = parse_kernel_file(row + rest, "k.txt"); }), HasSubstr("row 1, column"))
            << row;
    }
}

TEST(KernelText, TitlesOfTheFirstReleaseSuitEveryWidth) {
    for (const std::string row : {"7", "7 8", "7 8 9", "7 8 9 1", "7 8 9 1 2"}) {
        const Kernel untitled = parse_kernel(fmt::format("{0};{0}", row));
        const std::string rows = fmt::format("\n{0}\n{0}\n", row);
        for (const std::string title : {"5x5", "3x3 blur", "Gaussian 3x3", "Kernel v2 (2024)", "2024-01-05 kernel",
                                        "2D kernel", "\u2605 Sharpen \u2605", "Kernel 1 of my own"}) {
            EXPECT_EQ(parse_kernel_file(title + rows, "k.txt"), untitled) << title << rows;
            EXPECT_EQ(parse_kernel_file(fmt::format("{}\n{} 2{}", title, untitled.width, rows), "k.mat"), untitled)
                << title;
        }
    }
    EXPECT_THAT(error_of([] { std::ignore = parse_kernel_file("LoG 5 5\n1 2\n3 4\n", "k.txt"); }),
                HasSubstr("start it with #"));
    EXPECT_EQ(parse_kernel_file("# LoG 5 5\n1 2\n3 4\n", "k.txt"), parse_kernel("1,2;3,4"));
}

TEST(KernelText, KernelsThatResembleLabelsAreRead) {
    EXPECT_EQ(parse_kernel_file("0,1,2\n-1,0,1\n-2,-1,0\n", "k.csv"), (Kernel{3, 3, {0, 1, 2, -1, 0, 1, -2, -1, 0}}));
    EXPECT_EQ(parse_kernel_file("0,1,2\n3,4,5\n", "k.csv"), (Kernel{3, 2, {0, 1, 2, 3, 4, 5}}));
    EXPECT_EQ(parse_kernel_file("0.0,1,2\n1,1,1\n", "k.csv"), (Kernel{3, 2, {0, 1, 2, 1, 1, 1}}));
    EXPECT_EQ(parse_kernel("0,1,2;1,1,1"), (Kernel{3, 2, {0, 1, 2, 1, 1, 1}}));
    EXPECT_EQ(parse_kernel_file("My kernel\n1 2 3\n2 3 4\n", "k.txt"), (Kernel{3, 2, {1, 2, 3, 2, 3, 4}}));
    EXPECT_EQ(parse_kernel_file("0,25\n0,5\n0,25\n", "k.tsv"), (Kernel{1, 3, {0.25, 0.5, 0.25}}));
    EXPECT_EQ(parse_kernel_file("0.5,1\n2,0.5\n", "k.tsv"), (Kernel{2, 2, {0.5, 1, 2, 0.5}}));
    EXPECT_EQ(parse_kernel_file("1;2;1\n", "k.tsv"), (Kernel{1, 3, {1, 2, 1}}));
    EXPECT_EQ(parse_kernel("2x2: 1,2\t3,4"), (Kernel{2, 2, {1, 2, 3, 4}}));
}

TEST(KernelText, TheLargestIsReadAndFarMoreIsRefusedByCount) {
    const auto repeated = [](const std::string& text, int times) {
        std::string all;
        while (times-- > 0) {
            all += text;
        }
        return all;
    };
    EXPECT_EQ(parse_kernel_file(repeated(repeated("1 ", 1025) + "\n", 1025), "k.txt").weights.size(), 1025 * 1025);
    for (const char* piece : {"1,", "1\n", ","}) {
        EXPECT_THAT(error_of([&] { std::ignore = parse_kernel_file(repeated(piece, 2'200'000), "k.txt"); }),
                    HasSubstr("over two million cells"));
    }
}

TEST(Words, NearestName) {
    const std::vector<std::string_view> known = {"blur", "sharpen", "gradient", "--sigma", "--box"};
    EXPECT_EQ(nearest_name("bulr", known), "blur");
    EXPECT_EQ(nearest_name("SHARPN", known), "sharpen");
    EXPECT_EQ(nearest_name("grad", known), "gradient");
    EXPECT_EQ(nearest_name("-sigma", known), "--sigma");
    EXPECT_EQ(nearest_name("--max", known), std::nullopt);
    EXPECT_EQ(nearest_name("", known), std::nullopt);
}

TEST(KernelText, BlursSumToOneAndDerivativesToZero) {
    for (const auto& [name, sum] : std::vector<std::pair<std::string, double>>{{"identity", 1},
                                                                               {"sharpen", 1},
                                                                               {"emboss", 1},
                                                                               {"box:4", 1},
                                                                               {"gaussian:1.3", 1},
                                                                               {"disk:2.5", 1},
                                                                               {"motion:9,33", 1},
                                                                               {"laplacian", 0},
                                                                               {"sobel-x", 0},
                                                                               {"sobel-y", 0},
                                                                               {"log:1.4", 0},
                                                                               {"dog:1,1.6", 0}}) {
        const Kernel kernel = parse_kernel(name);
        EXPECT_NEAR(std::accumulate(kernel.weights.begin(), kernel.weights.end(), 0.0) / kernel.divisor, sum, 1e-12)
            << name;
    }
    EXPECT_THAT(error_of([] { std::ignore = parse_kernel("disk:600"); }), HasSubstr("limit of 1025"));
    EXPECT_THAT(error_of([] { std::ignore = parse_kernel("dog:1"); }), HasSubstr("dog:S1,S2"));
    EXPECT_THAT(error_of([] { std::ignore = parse_kernel("sharpne"); }), HasSubstr("did you mean 'sharpen'?"));
}

using KernelFiles = InFolder;

TEST_F(KernelFiles, ArraysAndImages) {
    const Samples cells{2, 1, 1, {10, 30}};
    io::write("k.npy", image_of(cells, SampleType::f32).view());
    io::write("k.png", image_of(cells, SampleType::u8).view());
    EXPECT_EQ(io::load_kernel("k.npy"), (Kernel{2, 1, {10, 30}}));
    EXPECT_EQ(io::load_kernel("k.png"), (Kernel{2, 1, {10, 30}, {}, 40}));
    io::write("colour.png", image_of({1, 1, 3, {1, 2, 3}}, SampleType::u8).view());
    EXPECT_THAT(error_of([] { std::ignore = io::load_kernel("colour.png"); }), HasSubstr("grey"));
}

TEST(ChainText, QuotesAsAShellDoes) {
    const Chain chain =
        parse_chain(R"(convolve -k '1 2;3 4' --anchor=0,1|convolve -k -1,0,1 --border "wrap" | blur --box 3x5)");
    ASSERT_EQ(chain.size(), 3);
    EXPECT_EQ(std::get<Convolve>(chain[0].filter).kernel, (Kernel{2, 2, {1, 2, 3, 4}, Anchor{0, 1}}));
    EXPECT_THAT(std::get<Convolve>(chain[1].filter).kernel.weights, ElementsAre(-1, 0, 1));
    EXPECT_EQ(chain[1].border, Border::wrap);
    EXPECT_EQ(std::get<BoxBlur>(chain[2].filter).height, 5);
}

TEST(ChainText, ErrorsNameTheCause) {
    for (const auto& [text, cause] :
         std::vector<std::pair<std::string, std::string>>{{"blur --sigma 1 |", "empty stage"},
                                                          {"blurr", "is not a stage"},
                                                          {"blur --sigma", "needs a value"},
                                                          {"blur --sigma 1 --sigma 2", "twice"},
                                                          {"convolve -k '1", "never closed"},
                                                          {"blur --sigma 1 --backend cpu", "does not take"},
                                                          {"blur --sigma 501", "500"},
                                                          {"blur --sigma 1 --border mirror", "symmetric"},
                                                          {"blur --sigma 1 --border reflect", "reflect101"},
                                                          {"edges --low 3", "--high"},
                                                          {"gradient | ramp", "ramp"},
                                                          {"convolve -k 1 --divisor 0", "--divisor"}}) {
        const std::string chain = text;
        EXPECT_THAT(error_of([&] { Filter(parse_chain(chain), {8, 8}); }), HasSubstr(cause)) << text;
    }
}

}  // namespace
}  // namespace halation::testing
