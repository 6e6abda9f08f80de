import io
import subprocess
import sys
import time

import pytest

from pgmpy_infoflow import tasks


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.mark.parametrize(
    ("stream", "has_bar"), [(Terminal, True), (Notebook, True), (io.StringIO, False)]
)
def test_a_bar_shows_only_where_someone_watches(monkeypatch, stream, has_bar):
    monkeypatch.setattr(tasks, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(sys, "stderr", stream())
    assert tasks.run_all(abs, [-1, 2], "pairs") == [1, 2]
    assert ("pairs" in sys.stderr.getvalue()) == has_bar


def test_pgmpys_setting_turns_the_bar_off(monkeypatch):
    import pgmpy

    monkeypatch.setattr(pgmpy.config, "SHOW_PROGRESS", False)
    monkeypatch.setattr(sys, "stderr", Terminal())
    monkeypatch.setattr(tasks, "_QUIET_SECONDS", 0)
    tasks.run_all(time.sleep, [0, 0], "pairs")
    assert sys.stderr.getvalue() == ""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no signal masks")
def test_ctrl_c_while_workers_start_reaches_their_parent_alone():
    program = """
import os, signal
from pgmpy_infoflow.tasks import run_all

class Items(list):
    def __iter__(self):
        for item in super().__iter__():
            yield item
            signal.raise_signal(signal.SIGINT)

def survives(_):
    os.kill(os.getpid(), signal.SIGINT)
    return True

signal.signal(signal.SIGINT, signal.default_int_handler)
print(*run_all(survives, [1, 2], "", 2))
try:
    run_all(abs, Items([1, 2]), "", 2)
except KeyboardInterrupt:
    print("interrupted")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.split() == ["True", "True", "interrupted"]
    assert "KeyboardInterrupt" not in done.stderr


@pytest.mark.parametrize("module", ["argparse", "numpy"])
def test_ctrl_c_during_an_import_is_one_line(module):
    program = f"""
import signal, sys
from pgmpy_infoflow.cli import main

class Interrupted:
    def find_spec(self, name, *_):
        if name == {module!r}:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:  # as compiled modules do
                raise ImportError("initialization failed")

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Interrupted())
sys.exit(main())
"""
    done = subprocess.run([sys.executable, "-c", program, "reproduce"], capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"infoflow: interrupted\n")
