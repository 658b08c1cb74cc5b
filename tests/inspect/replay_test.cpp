#include <nlohmann/json.hpp>

#include "dump/recorder.h"
#include "profile/profile.h"
#include "replay/comparing.h"
#include "support/folder.h"

namespace halation::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class Replay : public InFolder {
protected:
    void dump() const {
        succeed("halation apply 'shade(x, y) = x + y + 1000.25' out.npy --size 32x16 --jit --dump-opencl dump");
    }
    void dump_ramp() const { succeed("halation ramp out.npy --size 3x1 --dump-opencl dump"); }
    [[nodiscard]] nlohmann::json replayed(int status) const {
        const Outcome outcome = shell("halation replay dump --repeat 2 --json");
        EXPECT_EQ(outcome.status, status) << outcome.err;
        return nlohmann::json::parse(outcome.out);
    }
    [[nodiscard]] std::vector<double> ramp_from_dump() const {
        succeed("halation ramp out.npy --size 3x1 --opencl-source dump");
        return samples_in("out.npy").values;
    }
    [[nodiscard]] int status_of_c() const {
        return shell("cd dump; cc -Wall -Werror replay.c -o ../replay -lOpenCL; ../replay").status;
    }
};

template <typename Sample>
std::string bytes_of(const std::vector<Sample>& samples) {
    return {reinterpret_cast<const char*>(samples.data()), samples.size() * sizeof(Sample)};
}

TEST(Difference, GoesByTheSamplesType) {
    const auto between = [](const auto& one, const decltype(one)& other, const char* type) {
        const replay::Difference found = replay::difference_between(bytes_of(one), bytes_of(other), type);
        return std::tuple(found.type, found.samples, found.differing, found.largest);
    };
    EXPECT_EQ(between(std::vector{1.0F, NAN, 0.0F}, {1.5F, -NAN, -0.0F}, "float"), std::tuple("float", 3, 1, 0.5));
    EXPECT_EQ(between(std::vector{1.0}, {NAN}, "double"), std::tuple("double", 1, 1, HUGE_VAL));
    EXPECT_EQ(between(std::vector<short>{-300, 4}, {300, 4}, "short"), std::tuple("short", 2, 1, 600));
    EXPECT_EQ(between(std::vector{UINT64_MAX}, {UINT64_MAX - 1}, "ulong"), std::tuple("ulong", 1, 1, 1));
    EXPECT_EQ(between(std::vector{0x0100}, {0x0300}, "point"), std::tuple("", 4, 1, 2));
}

TEST(Profile, PutsTheSlowestFirstAndSaysWhatCannotFillTheDevice) {
    dump::Recorder recorder;
    recorder.add("p", {1}, "");
    recorder.add(trace::Build{1});
    recorder.add(trace::Command{trace::Allocation{2, 6'000'000}});
    const trace::Argument buffer{trace::Argument::Kind::buffer, 2};
    double start_ms = 0;
    for (const auto& [name, items, group, milliseconds] : {std::tuple("a", 4096U, 4U, 1.0),
                                                           {"b", 4096U, 64U, 3.0},
                                                           {"b", 4096U, 64U, 1.0},
                                                           {"b", 4096U, 64U, 2.0},
                                                           {"c", 128U, 64U, 3.0}}) {
        recorder.add(
            trace::Command{trace::Launch{1, name, {buffer, buffer}, {items}, {group}}, 0, 0, start_ms, milliseconds});
        start_ms += milliseconds;
    }
    EXPECT_EQ(profile::summary_of(recorder.recording(), {8, 100}), R"(1 program and 5 launches
 share  total ms launches  least ms median ms  GB/s  timeline                  kernel
 60.0%     6.000        3    1.0000    2.0000   3.0  ..###############.......  b
 30.0%     3.000        1    3.0000    3.0000   2.0  ................########  c (2 work-groups for 8 compute units)
 10.0%     1.000        1    1.0000    1.0000   6.0  ###.....................  a (work-groups of 4 are too small to fill a GPU)
GB/s is the size of a kernel's buffers over its time; a copy on this device reaches 100 GB/s.)");
}

TEST_F(Replay, TimesADumpAndMeasuresAnEdit) {
    dump();
    nlohmann::json report = replayed(0);
    EXPECT_THAT(report["kernels"][0]["name"].get<std::string>(), HasSubstr("shade"));
    EXPECT_GT(report["kernels"][0]["median_ms"], 0);
    EXPECT_EQ(report["kernels"][0]["edited_median_ms"], nullptr);
    EXPECT_EQ(report["largest_difference"], 0);
    EXPECT_EQ(report["first_differing_kernel"], nullptr);

    succeed("sed -i s/1000.25/1000.5/ dump/*.readable.cl");
    report = replayed(1);
    EXPECT_GT(report["kernels"][0]["edited_median_ms"], 0);
    EXPECT_EQ(report["largest_difference"], 0.25);
    EXPECT_EQ(report["first_differing_kernel"], report["kernels"][0]["name"]);
    EXPECT_THAT(
        succeed("halation replay dump --tolerance 0.25").out,
        AllOf(ContainsRegex("a gain of [0-9.]+x"), ContainsRegex("copy on this device reaches [0-9]+ GB/s"),
              HasSubstr("512 of 512 float samples differ from the original's; the largest difference is 0.25")));
}

TEST_F(Replay, AnEditOfFusedCodeRuns) {
    dump();
    succeed("sed -i s/1000.25/7.5/ dump/*.readable.cl");
    succeed("halation apply 'shade(x, y) = x + y + 1000.25' out.npy --size 32x16 --jit --opencl-source dump");
    EXPECT_EQ(samples_in("out.npy").values.front(), 7.5);
}

TEST_F(Replay, NamesTheFirstKernelThatDiffers) {
    ASSERT_EQ(shell("halation trace --dump-opencl dump -- $BUILD/tests/halide_client run").status, 5);
    succeed("sed -i s/1000/1003/ dump/*.readable.cl");
    nlohmann::json report = replayed(1);
    EXPECT_THAT(report["first_differing_kernel"].get<std::string>(), HasSubstr("gradient"));
    EXPECT_EQ(report["largest_difference"], 3);
    succeed("sed -i -E 's/(product\\[.*\\] = )/\\1 7 + /' dump/*.readable.cl");
    report = replayed(1);
    EXPECT_THAT(report["first_differing_kernel"].get<std::string>(), HasSubstr("product"));
    EXPECT_EQ(report["largest_difference"], 10);
}

TEST_F(Replay, RepeatsPlainOpenCL) {
    for (const std::string mode : {"mapped", "parts", "threads"}) {
        SCOPED_TRACE(mode);
        succeed("rm -rf dump; halation trace --dump-opencl dump -- $BUILD/tests/opencl_client " + mode);
        EXPECT_EQ(replayed(0)["largest_difference"], 0);
        EXPECT_THAT(succeed("halation replay dump --repeat 1").out, HasSubstr("int samples"));
        succeed("sed -i 's/+=/-=/' dump/add_????????.cl");
        EXPECT_EQ(replayed(1)["first_differing_kernel"], "add");
    }
    succeed("rm -r dump; halation trace --dump-opencl dump -- $BUILD/tests/opencl_client image");
    EXPECT_THAT(shell("halation replay dump").err, HasSubstr("not repeated: clCreateImage"));
}

TEST_F(Replay, ComparesBytesWhereTheTypeIsNotKnown) {
    dump_ramp();
    succeed(
        "sed -i 's/ of i32//' dump/replay.c; sed -i 's/ int \\*restrict/ sample *restrict/; s/__kernel void "
        "_kernel/typedef int sample; &/' dump/sources.json");
    succeed("sed -i 's/ int \\*restrict/ sample *restrict/; s/__kernel void _kernel/typedef int sample; &/' dump/*.cl");
    succeed("sed -i 's/= x + y/= x + y + 256/' dump/*.readable.cl");
    const Outcome outcome = shell("halation replay dump --tolerance 5");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.out, AllOf(HasSubstr("3 of 12 bytes differ"), HasSubstr("type is not known")));
}

TEST_F(Replay, BuildsWhicheverFormWasEdited) {
    dump_ramp();
    // As an editor on Windows saves it unchanged.
    succeed("sed -i '1s/^/\\xef\\xbb\\xbf/; s/$/\\r/' dump/ramp_i32.cl; echo >>dump/ramp_i32.cl");
    EXPECT_EQ(replayed(0)["kernels"][0]["edited_median_ms"], nullptr);
    succeed("sed -i 's/= x + y/= x * x/' dump/ramp_i32.readable.cl");
    EXPECT_THAT(ramp_from_dump(), ElementsAre(0, 1, 4));
    EXPECT_EQ(status_of_c(), 1);
    succeed("cp dump/ramp_i32.readable.cl dump/ramp_i32.cl");
    EXPECT_THAT(ramp_from_dump(), ElementsAre(0, 1, 4));
    succeed("sed -i 's/= x \\* x/= x * 7/' dump/ramp_i32.cl");
    refuse("halation ramp out.npy --size 3x1 --opencl-source dump", 1, "were both edited");
    refuse("halation replay dump", 1, "were both edited");
    refuse("halation trace --opencl-source dump -- touch ran", 1, "were both edited");
    EXPECT_EQ(status_of_c(), 2);
    succeed("rm dump/ramp_i32.readable.cl");
    EXPECT_THAT(ramp_from_dump(), ElementsAre(0, 7, 14));
    EXPECT_EQ(replayed(1)["largest_difference"], 12);
    succeed("sed -i 's/ int / float /' dump/ramp_i32.cl");
    refuse("halation replay dump", 1, "dump/ramp_i32.cl does not fit");
}

TEST_F(Replay, ADumpNeverOverwritesAnEdit) {
    dump_ramp();
    succeed("sed -i 's/= x + y/= x * x/' dump/ramp_i32.readable.cl; cp dump/ramp_i32.readable.cl edit");
    for (const std::string flag : {"", "--opencl-source dump", ""}) {
        EXPECT_THAT(succeed("halation ramp out.npy --size 3x1 --dump-opencl dump " + flag).err,
                    HasSubstr("dump/ramp_i32.readable.cl was edited, so it is kept"));
        EXPECT_EQ(contents_of("dump/ramp_i32.readable.cl"), contents_of("edit"));
        EXPECT_EQ(replayed(1)["largest_difference"], 2);
    }
    // Another folder gets the edit as one.
    succeed("halation ramp out.npy --size 3x1 --opencl-source dump --dump-opencl other; rm -r dump; mv other dump");
    EXPECT_EQ(status_of_c(), 0);
    EXPECT_EQ(replayed(1)["largest_difference"], 2);
}

TEST_F(Replay, RefusesADamagedDump) {
    dump_ramp();
    succeed("mv dump whole");
    for (const auto& [damage, cause] :
         {std::pair("rm replay.bin", "replay.bin is missing"),
          {"truncate -s 5 replay.bin", "it has 5 bytes"},
          {"printf 9 | dd of=replay.bin conv=notrunc status=none", "replay.bin is damaged"},
          {"truncate -s -40 replay.c", "replay.c"},
          {"truncate -s 0 replay.c", "ends before its main"},
          {"sed -i 's/&buffer_0/\\&buffer_9/' replay.c", "is not a call that a dump makes"},
          {"sed -i 's/(\"ramp_i32.cl/(\"..\\/ramp_i32.cl/' replay.c", "is not a call"},
          {"truncate -s 99 launches.json", "launches.json is damaged"},
          {"truncate -s 99 sources.json", "sources.json is damaged"},
          {"rm sources.json", "sources.json is missing"},
          {"rm *.cl", "ramp_i32.cl is missing"},
          {"truncate -s 99 ramp_i32.cl", "ramp_i32.cl does not fit"}}) {
        SCOPED_TRACE(damage);
        succeed(std::string("rm -rf dump; cp -r whole dump; cd dump; ") + damage);
        refuse("halation replay dump", 1, cause);
    }
    refuse("halation replay nowhere", 1, "no such folder");
    refuse("halation replay whole --repeat 0", 2, "--repeat");
    refuse("halation replay whole --tolerance -1", 2, "--tolerance");
}

/// Commits 45a3c8e and 75ff2fe wrote them. Their C has another suffix, so that no formatter changes it.
TEST_F(Replay, OpensTheDumpsOfEarlierReleases) {
    for (const std::string release : {"first", "second"}) {
        SCOPED_TRACE(release);
        succeed("rm -rf dump; cp -r $SOURCE/tests/inspect/dumps/" + release +
                " dump; mv dump/replay.c{.txt,}; touch -d '1 hour ago' dump/*");
        const Outcome plain = succeed("halation replay dump");
        EXPECT_THAT(plain.err, HasSubstr("earlier release"));
        EXPECT_THAT(plain.out, HasSubstr("0 of 3 int samples differ"));
        EXPECT_THAT(succeed("halation inspect --from dump/ramp_i32.cl --readable").out, HasSubstr("x + y"));

        // The edit shows in the result, even where no file's time tells of it.
        succeed(
            "cp -p dump/ramp_i32.cl exact; sed 's/] = .*;/] = (x + y) * (x + y);/' dump/ramp_i32.readable.cl "
            ">dump/ramp_i32.cl");
        EXPECT_GT(replayed(1)["kernels"][0]["edited_median_ms"], 0);
        succeed("touch -r exact dump/ramp_i32.cl");
        EXPECT_EQ(replayed(1)["largest_difference"], 2);
        succeed("cp dump/ramp_i32.cl edit");
        EXPECT_THAT(succeed("halation ramp out.npy --size 3x1 --dump-opencl dump").err,
                    HasSubstr("kept as dump/ramp_i32.cl.old"));
        EXPECT_EQ(contents_of("dump/ramp_i32.cl.old"), contents_of("edit"));
        EXPECT_THAT(succeed("halation replay dump").err, Not(HasSubstr("earlier release")));
    }
}

TEST_F(Replay, TheReportLinksItsProfileToTheSourceAndShowsTheEdit) {
    const std::string client = " -- $BUILD/tests/halide_client run || true";
    succeed("halation trace --dump-opencl dump" + client + "; sed -i 's|1000|2000 /* <b> */|' dump/*.readable.cl");
    succeed("halation trace --opencl-source dump --report page.html" + client);
    const std::string page = contents_of("page.html");
    EXPECT_LT(page.find("id=profile"), page.find("<svg"));
    EXPECT_LT(page.find("<svg"), page.find("get_group_id"));
    EXPECT_THAT(page, AllOf(ContainsRegex("class=removed>-[^\n]*1000"), ContainsRegex("class=added>\\+[^\n]*2000"),
                            Not(HasSubstr("<b>"))));
    EXPECT_EQ(succeed("grep -o 'href=\"#[^\"]*' page.html | cut -c8- | sort -u | tee links | wc -l").out, "2\n");
    succeed("grep -o 'id=\"[^\"]*' page.html | cut -c5- | sort | diff - links");
}

}  // namespace
}  // namespace halation::testing
