"""Files large enough for the fast reader, for partitions, and for the limits."""

import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from pgmpy_infoflow import InfoFlowError, TooLargeError, read_table
from pgmpy_infoflow.files import delimited, scan
from pgmpy_infoflow.files.scan import scan_table

N = 6000
RNG = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "kind": RNG.choice(["low", "None", "high"], N),
        "n": RNG.integers(0, 5, N),
        "x": RNG.normal(size=N).round(4),
        "code": RNG.choice(["007", "7"], N),
        "time": pd.date_range("2020-01-01", periods=N, freq="h").as_unit("us"),
    }
)
LINES = CLEAN.to_csv(index=False).splitlines()
TEXT = "\n".join(LINES) + "\n"


def with_row(line, lines=LINES):
    return "\n".join([*lines[:5000], line, *lines[5000:]]) + "\n"


UNTIDY = {
    "clean": TEXT,
    "title": "A title\n\n" + TEXT,
    "decimal commas": TEXT.replace(",", ";").replace(".", ","),
    "windows": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "padded": TEXT.replace(",", " , "),
    "padded quotes": CLEAN.to_csv(index=False, quoting=1).replace(",", ", "),
    "row numbers": CLEAN.to_csv(),
    "empty columns": TEXT.replace("\n", ",,\n"),
    "day first": CLEAN.to_csv(index=False, date_format="%d/%m/%Y %H:%M"),
    "repeated header": with_row(LINES[0]),
    "repeated numbered header": with_row("," + LINES[0], CLEAN.to_csv().splitlines()),
    "comment": with_row("# a note,,,,"),
    "empty line": with_row(""),
    "empty row": with_row(",,,,"),
    "totals row": TEXT + f"Total,{CLEAN['n'].sum()},{CLEAN['x'].sum():.4f},,\n",
    "footnote": TEXT + "Source: a survey,,,,\n\n",
    "parquet": CLEAN.to_parquet(row_group_size=2500),
}


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(delimited, "_SMALL_BYTES", 5000)
    monkeypatch.setattr(scan, "PARTITION_CELLS", 2500)
    monkeypatch.setattr(scan, "_SAMPLE_BYTES", 2000)
    monkeypatch.setattr(scan, "_N_SAMPLES", 3)


def scanned(path, **options):
    return scan_table(path, **options).compute(scheduler="sync").reset_index(drop=True)


@pytest.mark.parametrize("kind", UNTIDY)
def test_whole_and_in_parts_give_the_clean_table(saved, kind):
    path = saved(UNTIDY[kind])
    assert_frame_equal(read_table(path), CLEAN)
    assert_frame_equal(scanned(path).astype(CLEAN.dtypes), CLEAN)


def test_a_clean_file_is_not_read_row_by_row(saved, monkeypatch):
    table = delimited.TextTable(TEXT.encode(), delimited.ReadOptions())
    monkeypatch.delattr(delimited.TextTable, "_data_lines")
    assert table.read(TEXT.encode()).table.num_rows == N


@pytest.mark.parametrize("kind", ["clean", "parquet"])
def test_every_partition_has_the_declared_types(saved, kind):
    content = with_row("low,,,,") if kind == "clean" else UNTIDY[kind]
    frame = scan_table(saved(content))
    assert frame.npartitions > 2
    for partition in frame.partitions:
        assert partition.compute(scheduler="sync").dtypes.equals(frame.dtypes)
    assert frame["n"].sum().compute(scheduler="sync") == CLEAN["n"].sum()


@pytest.mark.parametrize("read", [read_table, scanned])
@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("low,few,0.5,7,2020-01-01", "'few' in column 'n' is not a number"),
        ("low,1,-999,7,2020-01-01", "--missing -999"),
        ("LOW,1,0.5,7,2020-01-01", "letter case"),
        ("NA,1,0.5,7,2020-01-01", "--keep NA"),
        ("low,1,0.5,7,soon", "not a date"),
        ("low,1", "2 cells"),
        ('low,1,0.5,7,"2020', "quote"),
    ],
)
def test_a_late_fault_is_named_by_its_line(saved, read, row, cause):
    with pytest.raises(InfoFlowError, match=f"line 5001.*{cause}"):
        read(saved(with_row(row)))


def test_a_late_line_can_be_skipped_in_parts(saved):
    frame = scanned(saved(with_row("low,1")), skip=5001)
    assert_frame_equal(frame.astype(CLEAN.dtypes), CLEAN)


def test_labels_that_the_samples_lack_are_merged_across_parts(saved):
    lines = with_row("Rare,1,0.5,7,2020-01-01").splitlines()
    lines.insert(1000, "RARE,1,0.5,7,2020-01-01")
    assert scanned(saved("\n".join(lines)), ignore_case=True)["kind"].nunique() == 4


def test_a_late_fraction_never_changes_a_partitions_type(saved):
    path = saved(with_row("low,1.5,0.5,7,2020-01-01"))
    assert read_table(path)["n"].sum() == CLEAN["n"].sum() + 1.5
    with pytest.raises(InfoFlowError, match="line 5001.*--floats n"):
        scanned(path)
    assert scanned(path, floats="n")["n"].sum() == CLEAN["n"].sum() + 1.5


@pytest.mark.parametrize("read", [read_table, scanned])
def test_needed_columns_keep_rows_that_only_other_columns_fill(saved, read):
    frame = read(saved(with_row("low,,oops,7,2020-01-01")), needed=["N"])
    assert (list(frame), len(frame), frame["N"].isna().sum()) == (["N"], N + 1, 1)


def test_a_compressed_file_cannot_be_scanned(saved):
    with pytest.raises(InfoFlowError, match="cannot be read in parts"):
        scan_table(saved(gzip.compress(TEXT.encode()), "t.csv.gz"))


def test_files_past_the_limits_are_refused(saved, tmp_path, monkeypatch):
    with pytest.raises(TooLargeError, match="20,001 columns"):
        read_table(saved(("1," * 20_000 + "1\n") * 3))
    with pytest.raises(TooLargeError, match="lines"):
        read_table(saved("1," * 3_000_000))
    monkeypatch.setenv("INFOFLOW_MEMORY_GB", "0.002")
    rows = b"a,b\n" + b"1,2\n" * 300_000
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", rows)
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["ZZ5000"] = 1
    book.save(tmp_path / "sparse.xlsx")
    for path in [
        saved(rows, "long.csv"),
        saved(rows[:900_000], "many_cells.csv"),
        saved(gzip.compress(rows), "long.csv.gz"),
        saved(pd.DataFrame({"a": np.zeros(200_000)}).to_parquet(), "long.parquet"),
        saved(pd.DataFrame({"a": ["x" * 5000] * 1000}).to_parquet(), "text.parquet"),
        tmp_path / "packed.xlsx",
        tmp_path / "sparse.xlsx",
    ]:
        with pytest.raises(TooLargeError, match="INFOFLOW_MEMORY_GB"):
            read_table(path)


def test_a_late_code_makes_labels_in_a_file_of_ordinary_size(saved, monkeypatch):
    monkeypatch.undo()
    codes = [str(n) for n in range(20_000, 9_990, -1)] + ["02134"]
    assert read_table(saved("zip\n" + "\n".join(codes)))["zip"].tolist() == codes


def test_samples_of_several_types_are_judged_together(saved):
    rain = [0] * 3000 + [n / 4 for n in range(3000)]
    text = "rain;n\n" + "".join(f"{mm:g};{i % 7}\n".replace(".", ",") for i, mm in enumerate(rain))
    assert scanned(saved(text))["rain"].tolist() == rain
