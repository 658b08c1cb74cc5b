"""Runs clang-tidy on all C and C++ code, or on the files named. It needs a finished build in build/.

Files that the build compiles as one are checked as one, since parsing their headers takes most of the time. What passed
is not checked again until a file that it read, its flags or clang-tidy's settings change.
"""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "halation-ci", "tidy")
TIDY = Path(shutil.which("clang-tidy") or "clang-tidy").resolve()
LLVM_HEADERS = TIDY.parent.parent / "include"
PLUGIN_SOURCE = ROOT / ".ci" / "own_code_only.cpp"
EXAMPLE_HEADERS = BUILD / "tidy-examples"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


@cache
def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def key_of(*parts: str) -> str:
    """The same in every checkout."""
    return hashlib.sha256("\0".join(parts).replace(str(ROOT), "").encode()).hexdigest()


def build_plugin() -> Path:
    plugin = CACHE / f"{key_of(digest_of(PLUGIN_SOURCE), digest_of(TIDY))}.so"
    if not plugin.exists():
        built = plugin.with_suffix(f".{os.getpid()}")
        output_of(
            "c++", "-std=c++17", "-shared", "-fPIC", "-fno-rtti", "-isystem", LLVM_HEADERS, PLUGIN_SOURCE, "-o", built
        )
        built.replace(plugin)
    return plugin


def write_example_headers() -> None:
    """The examples are projects of their own, whose builds would generate these."""
    EXAMPLE_HEADERS.mkdir(exist_ok=True)
    compile_filter = BUILD / "bin" / "halation", "compile", "--channels", "1", "--out-dir", EXAMPLE_HEADERS
    for name in ("smooth", "box3"):
        output_of(*compile_filter, "blur --box 1", "--backend", "cpu", "--name", name)
    output_of(*compile_filter, "param k = 1\nout = k * in", "--backend", "cpu", "--name", "corners")
    output_of(*compile_filter, "gradient", "--backend", "opencl", "--name", "soft_edges")
    output_of(*compile_filter, "@examples/programs/camera.txt", "--backend", "cpu", "--name", "camera")
    for name in ("brighten_cpu", "brighten_opencl"):
        declaration = f'extern "C" int {name}(halide_buffer_t*, uint8_t, halide_buffer_t*);\n'
        (EXAMPLE_HEADERS / f"{name}.h").write_text(declaration)


@cache
def flags_in_build() -> dict[Path, list[str]]:
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    words_of = {Path(entry["file"]).resolve(): shlex.split(entry["command"]) for entry in commands}
    return {source: words[1 : words.index("-o")] for source, words in words_of.items()}


def units_of(sources: list[Path]) -> list[Path]:
    """Each source is replaced by the file of a unity build that includes it, if there is one."""
    unit_of = {
        Path(member).resolve(): unit
        for unit in flags_in_build()
        if unit.parent.name == "Unity"
        for member in re.findall(r'#include "(.*)"', unit.read_text())
    }
    return sorted({unit_of.get(source, source) for source in sources})


def flags_for(source: Path) -> list[str]:
    if source in flags_in_build():
        return flags_in_build()[source]
    if source.suffix == ".c":
        return [f"-I{EXAMPLE_HEADERS}"]
    halide = re.findall(r"^Halide_DIR:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)[0]
    system = [f"-isystem{folder}" for folder in (Path(halide).parents[2] / "include", LLVM_HEADERS)]
    return ["-std=c++20", *system, f"-I{EXAMPLE_HEADERS}", f"-I{ROOT}/runtime/include"]


def passes(source: Path, plugin: Path) -> bool:
    flags = flags_for(source)
    settings = (digest_of(folder / ".clang-tidy") for folder in source.parents if folder.is_relative_to(ROOT))
    record = CACHE / key_of(str(source), plugin.name, *settings, *flags)
    if record.exists() and all(digest_of(ROOT / name) == was for name, was in json.loads(record.read_text()).items()):
        return True
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        rule = Path(folder, "rule")
        command = [str(TIDY), "--quiet", f"--load={plugin}", str(source), "--", *flags, f"-Wp,-MD,{rule}"]
        done = subprocess.run(command, cwd=BUILD, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        if done.returncode != 0:
            print(done.stdout, flush=True)
            return False
        read = [(BUILD / name).resolve() for name in shlex.split(rule.read_text().replace("\\\n", " "))[1:]]
        rule.write_text(json.dumps({str(path).removeprefix(f"{ROOT}/"): digest_of(path) for path in read}))
        rule.replace(record)
    return True


def main() -> int:
    tracked = output_of("git", "ls-files", "--cached", "--others", "--exclude-standard", "*.cpp", "*.c")
    sources = [Path(name).resolve() for name in sys.argv[1:]] or [ROOT / name for name in tracked.splitlines()]
    CACHE.mkdir(parents=True, exist_ok=True)
    plugin = build_plugin()
    if any(source.is_relative_to(ROOT / "examples") for source in sources):
        write_example_headers()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda source: passes(source, plugin), units_of(sources)))
    return 0 if all(results) else 1


if __name__ == "__main__":
    raise SystemExit(main())
