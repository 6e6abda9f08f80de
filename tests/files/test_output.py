import csv
import io
import os

import numpy as np
import pandas as pd
import pytest

from pgmpy_infoflow import InfoFlowError
from pgmpy_infoflow.files.output import table_to_csv, write_output


def test_text_and_bytes_replace_an_earlier_output(tmp_path):
    path = tmp_path / "out.txt"
    write_output(path, b"first", [])
    write_output(path, "Größe", [tmp_path / "absent", "A -> B", None, "-"])
    assert path.read_text("utf-8") == "Größe"
    assert os.listdir(tmp_path) == ["out.txt"]


@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_an_input_is_never_overwritten(saved, tmp_path, link):
    source, output = saved("data", "in.csv"), tmp_path / "." / ("out.csv" if link else "in.csv")
    if link:
        link(source, output)
    with pytest.raises(InfoFlowError, match="is an input"):
        write_output(output, "result", [source])
    assert source.read_text() == "data"


def test_a_failed_write_leaves_what_was_there(saved, tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    path = saved("old", "out.txt")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(InfoFlowError, match="No space left"):
        write_output(path, "new", [])
    assert (path.read_text(), os.listdir(tmp_path)) == ("old", ["out.txt"])


@pytest.mark.parametrize(("name", "cause"), [("", "not an ordinary file"), ("no/out", "folder")])
def test_impossible_outputs(tmp_path, name, cause):
    with pytest.raises(InfoFlowError, match=cause):
        write_output(tmp_path / name, "text", [])


def test_names_stay_text_and_numbers_stay_numbers():
    names = ["=1+1", " @a", "-b", "c;+d", ("X", -1), ["+e", "f"]]
    table = pd.DataFrame({"=name": names, "bits": [-0.5, np.nan, np.inf, 1, 2, 3]})
    rows = list(csv.reader(io.StringIO(table_to_csv(table.rename_axis("time")))))
    assert rows[:3] == [["time", "'=name", "bits"], ["0", "'=1+1", "-0.5"], ["1", "' @a", ""]]
    assert [row[1] for row in rows[3:]] == ["'-b", "c;'+d", "X[-1]", "'+e, f"]
