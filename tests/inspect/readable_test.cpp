#include "inspect/readable/readable.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

namespace halation::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

std::string kernel_with(const std::string& statements) {
    return "__kernel void k(\n __global int *restrict _p,\n __global float *restrict _f,\n const uchar _a,\n const int "
           "_t7)\n{\n" +
           statements + "\n}\n";
}

std::string readable(const std::string& statements) {
    return inspect::readable_source(kernel_with(statements));
}

/// `pattern` once for each number, which stands for its "{0}".
std::string unrolled(const char* pattern, std::initializer_list<int> numbers) {
    std::string text;
    for (const int number : numbers) {
        text += fmt::format(fmt::runtime(pattern), number) + "\n";
    }
    return text;
}

TEST(Readable, KeepsWhatCMeans) {
    EXPECT_THAT(readable("uchar _1 = _a + _a;\nint _2 = _1 * 2;\n_p[0] = _2;"), HasSubstr("(uchar)(a + a) * 2"));
    EXPECT_THAT(readable("int _1 = _p[1] - 1;\nint _2 = 5 - _1;\n_p[0] = _2;"), HasSubstr("5 - (p[1] - 1)"));
    EXPECT_THAT(readable("int _1 = _a - 1;\nint _2 = 5 >> _1;\n_p[0] = _2;"), HasSubstr("5 >> (a - 1)"));
    EXPECT_THAT(readable("int _1 = atomic_inc(_p);"), HasSubstr("atomic_inc(p)"));
    EXPECT_THAT(readable("char _1 = (char)(_a);\nint _2 = _1 + 1;\n_p[0] = _2;"), HasSubstr("(char)a + 1"));
    EXPECT_THAT(readable("float _1 = _f[1] * _f[2];\nfloat _2 = _1 + _f[3];\n_f[0] = _2;"),
                HasSubstr("product + f[3]"));
}

TEST(Readable, MovesNoLoadPastAWriteOrOutOfItsGuard) {
    for (const char* between : {"_p[0] = 7;", "barrier(CLK_GLOBAL_MEM_FENCE);", "int _2 = atomic_inc(_p);"}) {
        EXPECT_THAT(readable(fmt::format("int _1 = _p[0];\n{}\n_p[1] = _1;", between)), HasSubstr("p[1] = p_value;"));
    }
    EXPECT_THAT(readable("int _1 = _p[0];\nfor (int _i = 0; _i < _1; _i++)\n{\n_p[_i] = 0;\n}"),
                HasSubstr("i < p_value"));
    EXPECT_THAT(readable("_p[1] = _p[0] * _p[2];\n_p[0] = 7;\n_p[3] = _p[0] * _p[2];"),
                HasSubstr("p[3] = p[0] * p[2];"));
    EXPECT_THAT(readable("if (_a)\n{\n_p[0] = 9 / _a;\n}\nif (_a > 1)\n{\n_p[1] = 9 / _a;\n}"),
                AllOf(HasSubstr("p[0] = 9 / a;"), HasSubstr("p[1] = 9 / a;")));
}

TEST(Readable, RollsUpWhatRepeats) {
    EXPECT_THAT(readable(unrolled("int _1{0} = _p[{0}];\n_f[{0} * 2] = _1{0};", {3, 4, 5, 6})),
                HasSubstr("_Pragma(\"unroll\") for (int i = 0; i < 4; i++) f[i * 2 + 6] = p[i + 3];"));
    EXPECT_THAT(readable(unrolled("_p[{0}] = _p[{0}] + 1;", {0, 1, 2, 10, 11, 12, 20, 21, 22})),
                HasSubstr("p[j + i * 10] += 1;"));
    EXPECT_THAT(readable(unrolled("_p[0] = _p[0] * {0};", {3, 17, 5})),
                AllOf(HasSubstr("{3, 17, 5}"), HasSubstr("p[0] *= factors[i];")));
    EXPECT_THAT(readable(unrolled("if ({0} < _t7)\n{{\n_p[{0}] = 1;", {0, 1, 2, 3}) + "}\n}\n}\n}"),
                AllOf(HasSubstr("i < 4;"), HasSubstr("if (i >= bound) break;")));
    EXPECT_THAT(readable("_p[9] = " + unrolled("_p[{0}] +", {4, 0, 3, 1, 2}) + "100;"),
                AllOf(HasSubstr("int sum = 100;"), HasSubstr("sum += p[i];")));
}

TEST(Readable, RollsUpNothingWhoseVariablesAreUsedLater) {
    EXPECT_THAT(readable(unrolled("int _1{0} = _p[{0}];\n_p[{0}] = 0;", {0, 1, 2}) + "_f[0] = _11;"),
                Not(HasSubstr("for (")));
}

TEST(Readable, KeepsALoopsPragma) {
    EXPECT_THAT(readable("int _1 = _t7 + 1;\n#pragma unroll\nfor (int _i = 0; _i < 0 + 3; _i++)\n{\n_p[_i] = _1;\n}"),
                HasSubstr("    _Pragma(\"unroll\") for (int i = 0; i < 3; i++) p[i] ="));
}

TEST(Readable, PassesOnWhatItDoesNotUnderstand) {
    for (const char* statement :
         {"while (_p[0]) { _p[0]--; }", "_p[0] = _a ? _p[1] : 0;", "_f[0] = _f[1] * _f[2] + 1.0f;", "_p[0] = 010;"}) {
        EXPECT_EQ(readable(statement), kernel_with(statement));
    }
    const std::string deep = "_p[0] = " + std::string(100'000, '(') + "1" + std::string(100'000, ')') + ";";
    EXPECT_EQ(readable(deep), kernel_with(deep));
}

TEST(Readable, LeavesSourceThatIsNotHalidesAsItIs) {
    const std::string source =
        "#define USED_BY_AN_OPTION(a) a,\n\n__kernel void k(__global int* p) { p[0] = OPTION; }\n";
    EXPECT_EQ(inspect::readable_source(source), source);
}

TEST(Readable, FoldsConstants) {
    EXPECT_THAT(readable("_p[0 >> 1] = _p[(_t7 * 4 + 6) >> 2] + _p[(_t7 * 8 + 6) & 3];"),
                HasSubstr("p[0] = p[offset + 1] + p[2];"));
    EXPECT_THAT(readable("_p[0] = _p[(_p[1] * 2 + -3) >> 1];"), HasSubstr("p[0] = p[p[1] - 2];"));
    EXPECT_THAT(readable("_p[0] = (_t7 * 6 + 1) >> 2;\n_p[1] = (_t7 * 6) & 5;"),
                AllOf(HasSubstr(" + 1) >> 2;"), HasSubstr(" & 5;")));
    EXPECT_THAT(readable("_p[0] = (uint)(_p[1]) >> (uint)(8ul);"), HasSubstr("(uint)p[1] >> 8;"));
}

TEST(Readable, GivesArgumentsTheirFormulas) {
    EXPECT_THAT(readable("// t7 = ((input.min.1*input.stride.1) + input.min.0)\n_p[_t7] = 1;"),
                AllOf(HasSubstr("int input_origin /* input.min.1 * input.stride.1 + input.min.0 */"),
                      HasSubstr("p[input_origin]")));
    EXPECT_THAT(readable("// t7 = ((a + -1)/(b*(c - (d - e)))) */\n_p[_t7] = 1;"),
                HasSubstr("/* (a - 1) / (b * (c - (d - e))) * / "));
}

TEST(Readable, PutsEachProduceAboveItsOwnCodeAndNamesLocalArrays) {
    const std::string text = inspect::readable_source(R"(__kernel void k(
 __global int *restrict _out,
 __local int16* _allocgroup__first_0__second_1)
{
 int _x = get_local_id(0);
 // produce second
 // produce first
 ((__local int *)_allocgroup__first_0__second_1)[_x] = 1;
 barrier(0 | CLK_LOCAL_MEM_FENCE);
 // consume first
 ((__local int *)_allocgroup__first_0__second_1)[_x + 64] = ((__local int *)_allocgroup__first_0__second_1)[_x + 1];
 barrier(0 | CLK_LOCAL_MEM_FENCE);
 // consume second
 _out[_x] = ((__local int *)_allocgroup__first_0__second_1)[_x + 2] + ((__local int *)_allocgroup__first_0__second_1)[_x + 65];
}
)");
    EXPECT_THAT(text, AllOf(HasSubstr("// produce first\n    first[x] = 1;"),
                            HasSubstr("// produce second\n    second[x + 64] = first[x + 1];"),
                            HasSubstr("// produce out\n    out[x] = first[x + 2] + second[x + 65];")));
}

TEST(Readable, SaysWhichCopyIsTheInterior) {
    const auto copy = [](const std::string& end, const std::string& index) {
        return fmt::format("for (int _f_s0_x = 0; _f_s0_x < {}; _f_s0_x++)\n{{\n_p[{}] = 1;\n}}\n", end, index);
    };
    EXPECT_THAT(
        readable(copy("_t7", "max(_f_s0_x, 2)") + copy("_t7 + 5", "_f_s0_x") + copy("_t7 * 2", "min(_f_s0_x, 9)")),
        AllOf(HasSubstr("p[max(x, 2)] = 1;  // edge\n"), HasSubstr("p[x] = 1;  // interior\n"),
              HasSubstr("p[min(x, 9)] = 1;  // edge\n")));
    const auto branches = [](const std::string& test) {
        return readable("int _x = get_group_id(0);\nif (" + test +
                        ")\n{\n_p[_x] = 1;\n}\nelse\n{\n_p[min(_x, 9)] = 1;\n}");
    };
    EXPECT_THAT(branches("_x < _t7"), HasSubstr(") {  // interior\n"));
    EXPECT_THAT(branches("_t7 < 4"), Not(HasSubstr("interior")));
}

TEST(Readable, SaysWhatARunGaveTheKernel) {
    const inspect::Notes notes = {{"k", {{"Its launch."}, {{"_t7", "42"}}, {{"_f", {"1", "2.5"}}}}}};
    EXPECT_THAT(inspect::readable_source(kernel_with("_p[_t7] = _f[0];"), notes),
                AllOf(HasSubstr(" Its launch.\n// f holds 1, 2.5.\n"), HasSubstr("as t7: 42\n")));
}

}  // namespace
}  // namespace halation::testing
