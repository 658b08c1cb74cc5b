// Each fault gives a clear error or the right result, and loses nothing.
#include <unistd.h>

#include "support/folder.h"

namespace halation::testing {
namespace {

class Faults : public InFolder {
protected:
    Faults() {
        make_image("in.ppm", {400, 400, 3});
        save("out.png", "the user's older file");
    }
};

TEST_F(Faults, AFullDisk) {
    for (const std::string format : {"png", "jpg", "tif", "ppm", "pfm", "npy", "webp", "csv"}) {
        refuse("ulimit -f 8; halation sharpen in.ppm out.png --format " + format, 1, "out.png: cannot be written");
    }
    refuse("halation sharpen in.ppm /dev/full --format png", 1, "No space left");
    refuse("halation inspect ramp >/dev/full", 1, "standard output");
}

TEST_F(Faults, AFullDiskUnderStacksBatchesAndPipes) {
    succeed("cat in.ppm in.ppm >frames.ppm; halation sharpen frames.ppm stack.tif; mkdir tree; cp stack.tif tree");
    for (const std::string rest : {"stack.tif --format tif --compression 1", "frames.ppm --format npy --pages all"}) {
        refuse("ulimit -f 64; halation sharpen " + rest + " out.png", 1, "out.png: cannot be written");
    }
    refuse("ulimit -f 800; halation sharpen tree --out-dir .", 1, "stack.tif: cannot be written");
    refuse("ulimit -f 8; halation sharpen <(cat stack.tif) out.png", 1, "temporary file");
    refuse("TMPDIR=nowhere halation sharpen <(cat stack.tif) out.png", 1, "temporary file in nowhere");
}

TEST_F(Faults, AFullDiskUnderVolumesFurtherOutputsAndSideFiles) {
    succeed("cat in.ppm in.ppm >frames.ppm; halation sharpen frames.ppm stack.tif; halation sharpen in.ppm map.tif");
    refuse("ulimit -f 600; halation blur stack.tif stack.tif --volume --sigma 1", 1, "stack.tif: cannot be written");
    refuse("ulimit -f 64; halation sharpen stack.tif out.png --format webp --pages all", 1, "cannot be written");
    // The first output would fit, and would replace the input.
    save("two.txt", "small = in | resize --width 9\nlarge = 2 * in\noutput small u8\noutput large");
    refuse("ulimit -f 64; halation apply @two.txt in.ppm in.ppm --save large=map.tif", 1, "map.tif: cannot be written");
    // The image and the world file would fit.
    save("map.tfw", "1\n0\n0\n-1\n0\n0\n");
    save("map.tif.aux.xml", "<PAMDataset><SRS>" + std::string(9000, 'x') +
                                "</SRS><GeoTransform>0, 1, 0, 0, 0, -1</GeoTransform></PAMDataset>");
    refuse("ulimit -f 8; halation resize map.tif map.tif --width 9", 1, "map.tif.aux.xml: cannot be written");
}

TEST_F(Faults, AFullDiskKeepsADumpAndItsEdit) {
    const std::string dump = "halation sharpen in.ppm /dev/null --format png --dump-opencl dump";
    succeed(dump + "; for file in dump/*.readable.cl; do echo '// Mine.' >>$file; done; cp -r dump before");
    EXPECT_THAT(shell("ulimit -f 200; " + dump).err, ::testing::HasSubstr("replay.bin: cannot be written"));
    succeed("diff -r before dump");
    refuse("halation replay dump --repeat 1 --json >/dev/full", 1, "standard output");
}

TEST_F(Faults, AClosedPipe) {
    refuse("halation sharpen in.ppm - | true", 1, "Broken pipe");
}

TEST_F(Faults, ClosedStandardStreams) {
    succeed(
        "halation sharpen in.ppm plain.png; halation sharpen in.ppm out.png --verbose <&- >&- 2>&-; cmp out.png "
        "plain.png");
    refuse("halation sharpen in.ppm - >&-", 1, "standard output");
    refuse("halation sharpen - out.png <&-", 1, "standard input");
}

TEST_F(Faults, AnUnwritableOrMissingFolder) {
    succeed("cp $BUILD/bin/halation .; mkdir -m 555 locked");
    const std::string unprivileged = geteuid() == 0 ? "setpriv --reuid 65534 --regid 65534 --clear-groups " : "";
    refuse(unprivileged + "./halation sharpen in.ppm locked/out.png", 1, "Permission denied");
    refuse("halation sharpen in.ppm nowhere/out.png", 1, "nowhere/out.png");
    refuse("halation sharpen in.ppm locked --format png", 1, "folder");
}

TEST_F(Faults, ASignalDuringAWriteLeavesNothing) {
    for (const auto& [signal, status] : {std::pair<std::string, int>("KILL", 137), {"INT", 130}, {"TERM", 143}}) {
        // With job control, a background job does not ignore Ctrl-C.
        const Outcome run = shell(
            "set -m; halation ramp out.png --size 60000x60000 &\n"
            "until (($(sed -n 's/wchar: //p' /proc/$!/io) > 10000)); do sleep 0.02; done; kill -" +
            signal + " $!; wait $!");
        EXPECT_EQ(run.status, status);
        EXPECT_EQ(succeed("ls -A").out, "in.ppm\nout.png\n");
        EXPECT_EQ(contents_of("out.png"), "the user's older file");
    }
}

TEST_F(Faults, LinksDevicesAndPermissionsStay) {
    succeed(
        "halation sharpen in.ppm plain.png; chmod 640 out.png; ln -s out.png link.png; halation sharpen in.ppm "
        "link.png;"
        "test -L link.png; cmp out.png plain.png; test $(stat -c %a out.png) = 640");
    succeed("mkfifo pipe.png; cmp pipe.png plain.png & halation sharpen in.ppm pipe.png; wait $!; test -p pipe.png");
    succeed("halation sharpen in.ppm /dev/null --format png; test -c /dev/null");
}

TEST_F(Faults, DamageFoundLateKeepsTheOldOutput) {
    succeed("halation sharpen in.ppm in.jpg; truncate -s -2000 in.jpg");
    refuse("halation sharpen in.jpg out.png", 1, "in.jpg");
}

// AddressSanitizer reserves terabytes of address space.
#ifndef HALATION_SANITIZE
TEST_F(Faults, AMemoryCap) {
    const std::string capped = "ulimit -v 262144; halation ";
    succeed(capped + "apply 'ramp | blur --sigma 2' tall.jpg --size 4000x40000 --threads 2");
    refuse(capped + "edges tall.jpg out.png", 1, "out of memory");
    succeed(capped + "apply 'ramp | resize --width 3 --height 1000000' thin.npy --size 100000x3 --threads 2");
    refuse(capped + "apply 'pad --by 9000 | blur --sigma 1 --border wrap' in.ppm out.png", 1, "out of memory");
    succeed("halation ramp large.webp --size 6000x6000 --dx 0 --dy 0 --lossless");
    refuse(capped + "sharpen large.webp out.png", 1, "out of memory");
    refuse(capped + "ramp out.png --format jpg --progressive --size 12000x12000", 1, "out of memory");
    save("promise.pgm", "P5 60000 60000 255 x");
    refuse(capped + "sharpen promise.pgm out.png", 1, "promises more");
    save("wide.pgm", "P5 2000000 1 255 x");
    refuse(capped + "sharpen wide.pgm out.png", 1, "limit");
}

TEST_F(Faults, AMemoryCapUnderProgramsAndVolumes) {
    const std::string capped = "ulimit -v 262144; halation ";
    const std::string large = "apply 'large = image(20000, 20000, in(x / 50, y / 50))\nout = ";
    for (const char* whole : {"large | scan --along y", "large(y * 50, x * 50 + y)", "percentile(large, 30)"}) {
        refuse(capped + large + whole + "' in.ppm out.png --threads 2", 1, "out of memory");
    }
    succeed(
        "halation ramp plane.pgm --size 1000x1000; for z in {1..270}; do cat plane.pgm; done |"
        "halation convolve - volume.npy -k 1 --pages all");
    const std::string blur = capped + "blur volume.npy --format npy --axes zyx --sigma 1 --threads 2 ";
    succeed(blur + "/dev/null");
    refuse(blur + "out.png --view normalize", 1, "out of memory");
}
#endif

}  // namespace
}  // namespace halation::testing
