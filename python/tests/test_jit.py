"""`jit=True` in hosts that close descriptors, ignore signals, fork or die while the compiler runs."""

import os
import select
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

PRELUDE = """
import os, signal, sys, threading, numpy as np, halation
def times(factor):
    return halation.apply(f"out = in * {factor}", np.full((2, 2), 10, "f4"), jit=True, backend="cpu")[0, 0]
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HALATION_CACHE", str(tmp_path / "cache"))
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))


def command(script: str) -> list[str]:
    return [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]


def output_of(script: str) -> str:
    return subprocess.check_output(command(script), text=True, timeout=600).strip()


def use_compiler(script: str, monkeypatch: pytest.MonkeyPatch) -> None:
    Path("compiler").write_text(f"#!/bin/sh\n{script}\n")
    Path("compiler").chmod(0o755)
    monkeypatch.setenv("CC", os.path.abspath("compiler"))


def test_pipelines_keep_no_descriptor_and_are_told_apart() -> None:
    script = """
        before = os.listdir("/proc/self/fd")
        print(times(2), times(3), os.listdir("/proc/self/fd") == before)
        os.closerange(3, 1024)
        os.close(0)
        print(times(4), times(2))
    """
    assert output_of(script) == "20.0 30.0 True\n40.0 20.0"


def test_the_host_may_ignore_sigchld() -> None:
    assert output_of("signal.signal(signal.SIGCHLD, signal.SIG_IGN)\nprint(times(2))") == "20.0"


def test_a_child_forked_during_a_build_builds_for_itself(monkeypatch: pytest.MonkeyPatch) -> None:
    os.mkfifo("started")
    os.mkfifo("resume")
    use_compiler('if mkdir first; then echo >started; cat resume; fi; exec cc "$@"', monkeypatch)
    script = """
        threading.Thread(target=times, args=(2,)).start()
        open("started").read()
        if (child := os.fork()) == 0:
            signal.alarm(300)
            print(times(2), flush=True)
            os._exit(0)
        os.waitpid(child, 0)
        open("resume", "w").close()
    """
    assert output_of(script) == "20.0"


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_the_compilers_end_with_their_host(stop: int, monkeypatch: pytest.MonkeyPatch) -> None:
    """The C compiler's child holds a pipe open, so the pipe's end shows that it has died."""
    os.mkfifo("alive")
    use_compiler("sleep 600 >alive; true", monkeypatch)
    script = "signal.signal(signal.SIGINT, signal.default_int_handler)\ntimes(2)"
    with subprocess.Popen(command(script), stderr=subprocess.PIPE, text=True) as host, open("alive") as alive:
        host.send_signal(stop)
        assert select.select([alive], [], [], 300)[0]
        assert ("KeyboardInterrupt" in host.communicate()[1]) == (stop == signal.SIGINT)
    assert not os.listdir("temporary")
