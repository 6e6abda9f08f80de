"""Formats with types: Excel, Parquet, the statistical packages, Polars and Arrow."""

import datetime
import doctest
import sys
from importlib.resources import files

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
import rdata
from openpyxl.utils.datetime import MAC_EPOCH
from pandas.testing import assert_frame_equal
from rdata.conversion.to_r import ConverterFromPythonToR, build_r_object

import pgmpy_infoflow as pif

RNG = np.random.default_rng(0)
DOSE = RNG.integers(3, size=300)
TABLE = pd.DataFrame(
    {
        "site": RNG.choice(["north", "south"], 300),
        "dose": DOSE,
        "cured": np.where(RNG.random(300) < 0.2 + 0.3 * DOSE, "yes", "no"),
        "weight": np.where(RNG.random(300) < 0.1, np.nan, RNG.normal(70, 9, 300).round(1)),
    }
)
OBJECTS = TABLE.astype({"site": object, "cured": object})
WRITERS = {
    "csv": lambda path: TABLE.to_csv(path, index=False),
    "xlsx": lambda path: TABLE.to_excel(path, index=False),
    "parquet": TABLE.to_parquet,
    "dta": lambda path: OBJECTS.to_stata(path, write_index=False),
    "new.dta": lambda path: OBJECTS.to_stata(path, write_index=False, version=118),
    "sav": lambda path: pyreadstat.write_sav(OBJECTS, path),
    "xpt": lambda path: pyreadstat.write_xport(OBJECTS, path),
    "rds": lambda path: rdata.write_rds(path, OBJECTS),
    "rda": lambda path: rdata.write_rda(path, {"trial": OBJECTS, "n": np.array([1])}),
}


def flow(data):
    system = pif.Observations(data, [("site", "dose"), ("site", "cured"), ("dose", "cured")])
    return pif.information_flow(system, "dose", "cured", n_resamples=0).bits


def workbook(path, rows, merge=(), epoch=None):
    book = openpyxl.Workbook()
    book.epoch = epoch or book.epoch
    for row in rows:
        book.active.append(row)
    for span in merge:
        book.active.merge_cells(span)
    book.save(path / "book.xlsx")
    return path / "book.xlsx"


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_gives_the_same_table_and_flow(tmp_path, suffix):
    WRITERS[suffix](str(path := tmp_path / f"table.{suffix}"))
    frame = pif.read_table(path)
    assert_frame_equal(frame, TABLE, check_dtype=False)
    assert frame["dose"].dtype.kind == "i"
    assert flow(frame) == flow(TABLE) > 0.1


@pytest.mark.parametrize("suffix", ["dta", "sav", "xpt", "rds"])
def test_a_cut_file_is_refused(tmp_path, saved, suffix):
    WRITERS[suffix](str(path := tmp_path / f"table.{suffix}"))
    with pytest.raises(pif.InfoFlowError, match="cannot (be )?read|no rows"):
        pif.read_table(saved(path.read_bytes()[:300]))


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    WRITERS["dta"](tmp_path / "t.dta")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(pif.InfoFlowError, match=r"Stata files need .*\[formats\]"):
        pif.read_table(tmp_path / "t.dta")


def test_value_labels_and_declared_missing_codes(tmp_path):
    codes = pd.DataFrame({"pain": [2.0, 1, 9, 3], "age": [30.0, 99, 41, 90], "n": [1.0, 2, 2, 1]})
    labels = {
        "pain": {1: "none", 2: "mild", 3: "bad", 9: "refused"},
        "age": {90: "90 or more"},
        "n": {1: "few", 2: "few"},
    }
    path = str(tmp_path / "t.sav")
    missing = {"pain": [9], "age": [99]}
    pyreadstat.write_sav(codes, path, variable_value_labels=labels, missing_ranges=missing)
    frame = pif.read_table(path)
    assert frame["pain"].cat.categories.tolist() == ["none", "mild", "bad"]
    assert frame["pain"].cat.codes.tolist() == [1, 0, -1, 2]
    assert frame["age"].tolist() == [30, pd.NA, 41, 90]
    assert frame["n"].nunique() == 2
    assert "Kept the numbers of age" in " ".join(frame.attrs["read"])
    for word in (3, "bad"):
        assert pif.read_table(path, missing={"pain": word})["pain"].count() == 2
    assert pif.read_table(path, floats="pain")["pain"].max() == 3


def test_stata_dates_labels_and_lettered_missing_values(tmp_path):
    days = [datetime.date(2024, 1, day) for day in (1, 2, 3)]
    codes = pd.DataFrame({"day": days, "arm": pd.Series([1, "a", 0], dtype=object)})
    options = {"variable_value_labels": {"arm": {0: "placebo", 1: "drug"}}}
    pyreadstat.write_dta(
        codes, str(tmp_path / "t.dta"), missing_user_values={"arm": ["a"]}, **options
    )
    frame = pif.read_table(tmp_path / "t.dta")
    assert frame["day"].tolist() == list(pd.to_datetime(days))
    assert frame["arm"].astype(object).fillna("gap").tolist() == ["drug", "gap", "placebo"]


class Structures(ConverterFromPythonToR):
    """Writes columns of 1.5 and of 2.5 as R's dates and as haven's labelled values."""

    def vector(self, values, attributes):
        plain, listed = (
            self.convert_to_r_object(np.array(values)),
            self.convert_to_r_attributes(attributes),
        )
        return build_r_object(
            plain.info.type, value=plain.value, is_object="class" in attributes, attributes=listed
        )

    def convert_to_r_object(self, data):
        if isinstance(data, set):
            return self.vector([1.0, 2.0], {"names": np.array(["male", "female"])})
        if np.array_equal(data, [1.5] * 3):
            return self.vector([19723.0, 19724.0, np.nan], {"class": "Date"})
        if np.array_equal(data, [2.5] * 3):
            classes = np.array(["haven_labelled_spss", "haven_labelled", "vctrs_vctr"])
            return self.vector(
                [2.0, 1.0, 9.0], {"labels": set(), "na_values": 9.0, "class": classes}
            )
        return super().convert_to_r_object(data)


def test_r_dates_factors_and_haven_labels(tmp_path):
    frame = pd.DataFrame({"day": 1.5, "sex": 2.5, "arm": pd.Categorical(["b", "b", "a"])})
    parsed = rdata.conversion.convert_python_to_r_data(frame)
    parsed.object = Structures().convert_to_r_object(frame)
    rdata.unparser.unparse_file(tmp_path / "t.rds", parsed)
    assert pif.read_table(tmp_path / "t.rds").astype("string").fillna("gap").to_dict("list") == {
        "day": ["2024-01-01", "2024-01-02", "gap"],
        "sex": ["female", "male", "gap"],
        "arm": ["b", "b", "a"],
    }


def test_a_workspace_with_two_data_frames_needs_a_name(tmp_path):
    rdata.write_rda(path := tmp_path / "w.RData", {"all": OBJECTS, "some": OBJECTS[:5]})
    with pytest.raises(pif.InfoFlowError, match="2 data frames.*--sheet"):
        pif.read_table(path)
    assert len(pif.read_table(path, sheet="some")) == 5


def test_parquet_keeps_its_types(saved):
    times = pd.date_range("2024-01-01", periods=2, tz="Asia/Tokyo").as_unit("us")
    typed = {"version": ["1.1", "1.10"], "x": [1.0, 2.0], "date": [45322, 45323], "at": times}
    frame = pd.DataFrame(typed)
    assert_frame_equal(pif.read_table(saved(frame.to_parquet())), frame)
    assert pif.read_table(saved(frame.to_parquet()), floats="version")["version"].nunique() == 1


def test_a_folder_of_parquet_is_read_in_the_order_of_its_numbers(tmp_path):
    for part in range(12):
        TABLE[25 * part : 25 * part + 25].to_parquet(tmp_path / f"part.{part}.parquet", index=False)
    (tmp_path / "_SUCCESS").touch()
    assert_frame_equal(pif.read_table(tmp_path), TABLE)
    assert pif.scan_table(tmp_path)["dose"].compute().tolist() == DOSE.tolist()


def test_the_folders_of_a_partitioned_table_are_a_column(tmp_path):
    TABLE.to_parquet(tmp_path, partition_cols=["site"])
    assert flow(pif.read_table(tmp_path)) == pytest.approx(flow(TABLE))


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(pif.InfoFlowError, match="no rows"):
        pif.read_table(tmp_path)


def test_polars_and_arrow_tables_are_data():
    arrow = pa.Table.from_pandas(TABLE)
    polars = pl.from_arrow(arrow).with_columns(pl.col("site").cast(pl.Categorical))
    assert flow(arrow) == flow(TABLE) == pytest.approx(flow(polars))
    days = [datetime.date(2024, 1, 1) + datetime.timedelta(n) for n in range(300)]
    series = pif.TimeSeries(polars.with_columns(day=pl.Series(days)).reverse(), time="day")
    assert pif.transfer_entropy(series, "dose", "cured", n_resamples=0).n_samples == 299
    with pytest.raises(pif.InfoFlowError, match=r"collect\(\)"):
        flow(polars.lazy())


def test_merged_cells_fill_their_rows_and_other_blanks_stay(tmp_path):
    rows = [["Trial"], ["arm", "x"], ["drug", 1], [None, 5], [None, 3], ["none", 2], [None, 7]]
    frame = pif.read_table(workbook(tmp_path, rows, ["A1:B1", "A3:A5"]))
    assert frame["arm"].fillna("gap").tolist() == ["drug"] * 3 + ["none", "gap"]


def test_formulas_without_a_value_are_refused_if_they_are_needed(tmp_path):
    path = workbook(tmp_path, [["a", "twice"], [1, "=2*A2"], [4, "=2*A3"]])
    with pytest.raises(pif.InfoFlowError, match="line 2.*'twice' is a formula"):
        pif.read_table(path)
    assert pif.read_table(path, needed="a")["a"].tolist() == [1, 4]


def test_the_1904_system(tmp_path):
    rows = [["date", "shown"], [43860, datetime.datetime(2024, 1, 31)]]
    frame = pif.read_table(workbook(tmp_path, rows, epoch=MAC_EPOCH))
    assert frame.iloc[0].tolist() == [pd.Timestamp("2024-01-31")] * 2


def test_excel_text_that_numbers_would_merge_stays_text(tmp_path):
    path = workbook(tmp_path, [["version", "x"], ["1.1", 1], ["1.10", 2], ["1.2", 4]])
    assert pif.read_table(path)["version"].tolist() == ["1.1", "1.10", "1.2"]


def test_excel_clock_times_and_durations(tmp_path):
    rows = [[datetime.time(n), datetime.timedelta(hours=3 * n)] for n in range(1, 20)]
    frame = pif.read_table(workbook(tmp_path, [["at", "since"], *rows]))
    assert (
        frame["at"].tolist()
        == (frame["since"] / 3).tolist()
        == [pd.Timedelta(hours=n) for n in range(1, 20)]
    )


def test_the_files_that_statsmodels_ships():
    west_german = pif.read_table(files("statsmodels") / "tsa/vector_ar/tests/results/e1.dat")
    stata = pif.read_table(files("statsmodels") / "tsa/tests/results/lutkepohl2.dta")
    assert list(west_german) == ["invest", "income", "cons"]
    assert west_german.to_numpy().tolist() == stata[["inv", "inc", "consump"]].to_numpy().tolist()


@pytest.mark.parametrize("name", ["read_table", "scan_table", "read_graph", "read_model"])
def test_the_docstring_examples_run(name):
    function = getattr(pif, name)
    (example,) = doctest.DocTestFinder().find(function, name, globs={name: function})
    assert doctest.DocTestRunner().run(example) == (0, len(example.examples)) != (0, 0)
