// Compiled programs with several outputs, sizes of their own, totals and loops, against the app.
#include <fmt/format.h>

#include <iterator>
#include <sstream>

#include "support/folder.h"

namespace halation::testing {
namespace {

using ::testing::HasSubstr;

/// `output` asks for an image's size, and gives it rows that are padded and upside down. `store` writes it as text.
constexpr std::string_view caller_support = R"(#include <stdio.h>
    #include <stdlib.h>
    #include "f.h"
    typedef struct { float* top; ptrdiff_t stride; int width, height, channels; } image;
    static image blank(int width, int height, int channels) {
        const int row = width * channels + 3;
        float* const memory = calloc(row * height, sizeof(float));
        return (image){memory + row * (height - 1), -row * (ptrdiff_t)sizeof(float), width, height, channels};
    }
    static float* sample(image of, int index) {
        const int row = of.width * of.channels;
        return (float*)((char*)of.top + index / row * of.stride) + index % row;
    }
    static image load(const char* name, int width, int height) {
        const image result = blank(width, height, 1);
        FILE* const file = fopen(name, "r");
        for (int index = 0; index < width * height; ++index) if (fscanf(file, "%f,", sample(result, index)) != 1) exit(2);
        return result;
    }
    static void store(image of, const char* name) {
        FILE* const file = fopen(name, "w");
        fprintf(file, "%d %d %d", of.width, of.height, of.channels);
        for (int index = 0; index < of.width * of.height * of.channels; ++index) fprintf(file, " %.9g", *sample(of, index));
        fclose(file);
    }
    static int w, h;
    #define output(channels, function, ...) (function(__VA_ARGS__, &w, &h) != 0 ? exit(3) : (void)0, blank(w, h, channels))
    #define ROWS(image) image.top, image.stride
)";

class CompiledPrograms : public InFolder {
protected:
    CompiledPrograms() {
        make_image("in.npy", {37, 45, 1, SampleType::f32});
        succeed("halation apply 'out = in' in.npy in.csv");
    }

    /// `calls` is C that runs `RUN` on `in`, and stores each output under its name.
    void expect_as_the_app(const std::string& program, const std::vector<std::string>& outputs,
                           const std::string& calls, const std::string& compile_flags = "",
                           const std::string& app_flags = "") {
        save("program.txt", program);
        std::string saves;
        for (const std::string& name : std::span(outputs).subspan(1)) {
            saves += fmt::format(" --save {0}={0}.npy", name);
        }
        succeed(fmt::format("halation apply @program.txt in.npy {}.npy {} {}", outputs.front(), saves, app_flags));
        succeed("halation compile @program.txt --name f --out-dir . --input f32 --channels 1 --backend cpu,opencl " +
                compile_flags);
        save("main.c", fmt::format(R"({} int main(void) {{ const image in = load("in.csv", 37, 45); {} }})",
                                   caller_support, calls));
        for (const std::string function : {"f", "f_opencl"}) {
            succeed("cc -Wall -Werror -DRUN=" + function + " main.c libf.a -lpthread -ldl -lm; ./a.out");
            for (const std::string& name : outputs) {
                std::istringstream text(contents_of(name));
                Samples made;
                text >> made.width >> made.height >> made.channels;
                made.values.assign(std::istream_iterator<double>(text), {});
                EXPECT_TRUE(is_near(made, samples_in(name + ".npy"), SampleType::f32, 1e-3)) << function << " " << name;
                std::filesystem::remove(name);
            }
        }
    }
};

TEST_F(CompiledPrograms, EachOutputHasItsOwnSize) {
    expect_as_the_app(R"(param gain = 1 within 0.1..3
                         soft = gain * (in + in(x + 1, y))
                         half = image((width(in) + 1) // 2, (height(in) + 1) // 2, soft(2 * x, 2 * y))
                         odd = image(max(width(in) % 8, 2) + 1, ceil(sqrt(height(in))), 2, x + y + c + half(x, 1))
                         output soft
                         output half
                         output odd)",
                      {"soft", "half", "odd"},
                      R"(const image soft = output(1, f_output_size, 37, 45), half = output(1, f_half_size, 37, 45),
                                     odd = output(2, f_odd_size, 37, 45);
                         if (RUN(ROWS(in), ROWS(soft), ROWS(half), NULL, odd.stride, 37, 45, 3) == 0) return 4;
                         if (RUN(ROWS(in), ROWS(soft), ROWS(half), ROWS(odd), 37, 45, 3.01f) == 0) return 6;
                         if (RUN(ROWS(in), ROWS(soft), ROWS(half), ROWS(odd), 37, 45, 0.1f) != 0) return 7;
                         if (RUN(ROWS(in), ROWS(soft), ROWS(half), ROWS(odd), 37, 45, 3) != 0) return 5;
                         store(soft, "soft"), store(half, "half"), store(odd, "odd");)",
                      "", "--set gain=3");
}

TEST_F(CompiledPrograms, ATableHasAnySizeAndAnOutputMayFollowIt) {
    make_image("table.npy", {11, 3, 1, SampleType::f32});
    succeed("halation apply 'out = in' table.npy table.csv");
    expect_as_the_app(R"(input table
                         out = table(in * (width(table) - 1), y / 20)
                         turned = image(height(table), width(table) - 2, table(y, x))
                         output out
                         output turned)",
                      {"out", "turned"},
                      R"(const image table = load("table.csv", 11, 3), out = output(1, f_output_size, 37, 45, 11, 3),
                                     turned = output(1, f_turned_size, 37, 45, 11, 3);
                         if (f_turned_size(37, 45, 2, 3, &w, &h) == 0) return 4;
                         if (RUN(ROWS(in), ROWS(table), 11, 0, ROWS(out), ROWS(turned), 37, 45) == 0) return 5;
                         if (RUN(ROWS(in), ROWS(table), 11, 3, ROWS(out), ROWS(turned), 37, 45) != 0) return 6;
                         store(out, "out"), store(turned, "turned");)",
                      "--with table=f32x1", "--with table=table.npy");
    EXPECT_THAT(contents_of("f.h"), HasSubstr("`with_table` has `width_of_table` by `height_of_table` pixels"));
}

TEST_F(CompiledPrograms, Totals) {
    expect_as_the_app(R"(out = (in - mean(in)) / maximum(in)
                         counts = in | histogram --bins 7 --range 0,1 | scan --along x
                         output out
                         output counts)",
                      {"out", "counts"},
                      R"(const image out = output(1, f_output_size, 37, 45), counts = output(1, f_counts_size, 37, 45);
                         if (RUN(ROWS(in), ROWS(out), ROWS(counts), 37, 45) != 0) return 4;
                         store(out, "out"), store(counts, "counts");)");
}

TEST_F(CompiledPrograms, ALongLoopStaysALoopAndMayRunInPlace) {
    expect_as_the_app(R"(u = in
                         v = 0 * in
                         for turn = 1..101
                             v = 0.5 * v + 0.1 * (u(x + 1, y) + u(x, y - 1) - 2 * u)
                             u = u + v + 0.01
                         end
                         output u
                         output v)",
                      {"u", "v"},
                      R"(const image v = output(1, f_v_size, 37, 45);
                         if (RUN(ROWS(in), ROWS(in), ROWS(v), 37, 45) != 0) return 4;
                         store(in, "u"), store(v, "v");)");
    EXPECT_LT(std::stoi(succeed("nm libf.a | grep -c ' T f_.*_argv'").out), 24);
}

TEST_F(CompiledPrograms, AFurtherInputMayBePlainData) {
    const std::string compile =
        "halation compile 'input pairs\nout = stack(pairs(x / 2, y / 2, 0) + in)' --name f "
        "--out-dir . --channels 1 --backend cpu --with pairs=u8x2";
    EXPECT_THAT(succeed(compile + "; cat f.h").out, HasSubstr("`out` has `width` by `height` pixels of 2 float"));
    EXPECT_THAT(succeed(compile + ":data; cat f.h").out, HasSubstr("`out` has `width` by `height` pixels of 1 float"));
    refuse(compile + ":date", 2, "--with pairs");
}

TEST_F(CompiledPrograms, TwoFunctionsCannotShareAName) {
    refuse("halation compile 'a = in\na2[1] = a\na2_1 = a\noutput a\noutput a2[1]\noutput a2_1' --name f --out-dir .",
           2, "rename the output");
}

}  // namespace
}  // namespace halation::testing
