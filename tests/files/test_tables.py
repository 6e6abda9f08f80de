"""The layouts and formats in which people save one table."""

import bz2
import gzip
import io
import lzma
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from pgmpy_infoflow import InfoFlowError, read_table

CLEAN = pd.DataFrame(
    {
        "Größe": ["small", "small", "large", "large", "small", "large"],
        "dose": [0.5, 1.25, -2.5, 1234.5, 3.0, 0.125],
        "n": [81, 6, 234, 36, 192, 71],
    }
)
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")
HEADER, *ROWS = TEXT.splitlines()
BODY = "\n".join(ROWS) + "\n"


def with_row(line):
    return "\n".join([HEADER, *ROWS[:3], line, *ROWS[3:]])


UNTIDY = {
    "clean": TEXT,
    "tabs": TEXT.replace(",", "\t"),
    "semicolons": TEXT.replace(",", ";"),
    "decimal commas": TEXT.replace(",", ";").replace(".", ","),
    "thousands points": TEXT.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "thousands commas": TEXT.replace("1234.5", '"1,234.5"'),
    "thousands blanks": TEXT.replace("1234", "1\u202f234"),
    "typographic minus": TEXT.replace("-", "−"),
    "accountants' minus": TEXT.replace("-2.5", "(2.5)"),
    "whole floats": TEXT.replace("81", "81.0"),
    "aligned": CLEAN.to_string(index=False),
    "aligned with tabs": "".join(
        row.replace(",", "\t" * (1 + n % 3), 1).replace(",", "  ") + "\n"
        for n, row in enumerate(TEXT.splitlines())
    ),
    "markdown": f"|{HEADER}|\n|---|---|---|\n".replace(",", "|")
    + "".join(f"| {row} |\n".replace(",", " | ") for row in ROWS),
    "declared separator": "sep=;\n" + TEXT.replace(",", ";"),
    "quoted": CLEAN.to_csv(index=False, quoting=1),
    "padded": TEXT.replace(",", " ,\xa0 "),
    "padded quotes": CLEAN.to_csv(index=False, quoting=1).replace(",", ", "),
    "windows lines": TEXT.replace("\n", "\r\n"),
    "old mac lines": TEXT.replace("\n", "\r"),
    "byte order mark": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.replace(",", "\t").encode("utf-16"),
    "windows-1252": TEXT.encode("cp1252"),
    "split accents": TEXT.replace("ö", "o\u0308"),
    "title": "Stones by size\n\n" + TEXT,
    "title from a sheet": "Stones by size,,\n,,\n" + TEXT,
    "export details": "Exported:,2024-01-31,\nRows,6,\n\n" + TEXT,
    "group names": "Patient,Treatment,\n" + TEXT,
    "comments": '# made, with "care\n% twice\n' + with_row("# halfway, or so, here"),
    "header in a comment": "# " + TEXT.replace(",", " "),
    "code fence": f"```csv\n{TEXT}```\n",
    "repeated header": with_row(HEADER),
    "empty rows": with_row("\n,,\n  ") + "\n,,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in TEXT.splitlines()),
    "totals row": TEXT + "Total,1236.875,620\n",
    "footnote": TEXT + "\nSource: the clinic,,\n",
    "pandas row numbers": CLEAN.to_csv(),
    "# for row numbers": "#" + CLEAN.to_csv(),
    "saved twice": "Unnamed: 0" + CLEAN.to_csv(),
    "R row names": HEADER.replace(",", " ")
    + "".join(f'\n"{i}" {row.replace(",", " ")}' for i, row in enumerate(ROWS, 1)),
}


@pytest.mark.parametrize("kind", UNTIDY)
def test_an_untidy_file_gives_the_clean_table(saved, kind):
    assert_frame_equal(read_table(saved(UNTIDY[kind])), CLEAN)


@pytest.mark.parametrize("name", ["Δx", "β→γ", "℃ ㎡", "年齢", "возраст", "✅"])
def test_utf8_is_never_taken_for_a_windows_encoding(saved, name):
    frame = read_table(saved("a,b\n" + f"{name},1\nlow,2\n" * 20))
    assert set(frame["a"]) == {name, "low"}


def test_other_encodings_can_be_named(saved):
    assert list(read_table(saved("рост,вес\n1,2\n".encode("cp1251")), encoding="cp1251")) == [
        "рост",
        "вес",
    ]


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
def test_compressed_files(saved, suffix, module):
    packed = module.compress(TEXT.encode())
    assert_frame_equal(read_table(saved(packed, "t.csv" + suffix)), CLEAN)
    with pytest.raises(InfoFlowError, match="cannot read"):
        read_table(saved(packed[:-9], "cut.csv" + suffix))


@pytest.mark.parametrize("content", [TEXT.encode(), CLEAN.to_parquet()], ids=["text", "parquet"])
def test_standard_input(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert_frame_equal(read_table("-"), CLEAN)


def test_parquet_takes_the_same_options(saved):
    path = saved(CLEAN.set_axis([5, 3, 1, 0, 2, 4]).to_parquet())
    assert_frame_equal(read_table(path), CLEAN)
    frame = read_table(path, needed=["N"], missing=[6])
    assert frame["N"].tolist() == [81, pd.NA, 234, 36, 192, 71]


def test_parquet_keeps_the_order_of_ranked_categories(saved):
    ranked = CLEAN.astype({"Größe": pd.CategoricalDtype(["small", "large"], ordered=True)})
    assert list(read_table(saved(ranked.to_parquet()))["Größe"].cat.categories) == [
        "small",
        "large",
    ]


def test_excel_with_a_title_and_two_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = "Exported from the clinic"
    sheet = book.create_sheet("stones")
    for row in [["Stones by size"], [], [None, *CLEAN], *([None, *r] for r in CLEAN.to_numpy())]:
        sheet.append(row)
    sheet = book.create_sheet("days")
    for row in [["day", "code"], [pd.Timestamp("2024-02-01"), "007"], [None, "7"]]:
        sheet.append(row)
    book.save(path := tmp_path / "book.xlsx")
    assert_frame_equal(read_table(path), CLEAN)
    assert "Other sheets: days" in " ".join(read_table(path).attrs["read"])
    days = read_table(path, sheet="days")
    assert days["day"][0] == pd.Timestamp("2024-02-01")
    assert days["code"].tolist() == ["007", "7"]
    with pytest.raises(InfoFlowError, match="Did you mean 'days'"):
        read_table(path, sheet="day")


def test_excel_numbers_stored_as_text(tmp_path):
    book = openpyxl.Workbook()
    for row in [["a", "b", "c"], ["0,5", "1.234", 1.234], ["1,5", "987", 987]]:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    assert read_table(tmp_path / "book.xlsx").iloc[0].tolist() == [0.5, 1234, 1.234]


def test_files_without_a_header(saved):
    assert_frame_equal(read_table(saved(BODY), columns=list(CLEAN)), CLEAN)
    frame = read_table(saved(BODY))
    assert_frame_equal(frame, CLEAN.set_axis(["column1", "column2", "column3"], axis=1))
    assert "no header" in " ".join(frame.attrs["read"])
    assert len(read_table(saved("a,x\nb,y\na,y\nb,x\n"))) == 4
    assert len(read_table(saved("NA,1.5\n2.5,3.5\n1.5,2\n"))) == 3


def test_given_names_replace_a_header(saved):
    assert_frame_equal(read_table(saved("a,b,c\n" + BODY), columns=list(CLEAN)), CLEAN)
    with pytest.raises(InfoFlowError, match="3 columns, but 2 names"):
        read_table(saved(BODY), columns=["a", "b"])


def test_numbered_headers(saved):
    values = np.array([[0.5, 1.5, 2.5], [3.5, 0.25, 1.0]])
    frame = read_table(saved(pd.DataFrame(values).to_csv(index=False)))
    assert list(frame) == ["0", "1", "2"]
    assert_frame_equal(read_table(saved(pd.DataFrame(values).to_csv())), frame)
    path = saved("0,1,2\n0,1,2\n2,0,1\n")
    with pytest.raises(InfoFlowError, match=r"line 1.*header=False \(--no-header\)"):
        read_table(path)
    assert [len(read_table(path, header=header)) for header in (True, False)] == [2, 3]


def test_headers_take_the_callers_spelling(saved):
    path = saved("HEART  Rate ,x,X\n1,2,3\n")
    assert list(read_table(path, spelling=[("heart rate", -1), "X"])) == ["heart rate", "x", "X"]


def test_a_name_may_look_like_a_comment(saved):
    assert list(read_table(saved("% fat,x\n1.5,2\n2.5,3\n"), spelling="% fat")) == ["% fat", "x"]


def test_unneeded_columns_stop_nothing(saved):
    path = saved(TEXT.replace("0.5", "half"))
    assert_frame_equal(read_table(path, needed=["n", "Größe"]), CLEAN[["Größe", "n"]])
    with pytest.raises(InfoFlowError, match="Did you mean 'dose'"):
        read_table(path, needed=["does"])


def test_a_row_of_units_can_be_skipped(saved):
    path = saved(f"{HEADER}\n,mg,patients\n{BODY}")
    with pytest.raises(InfoFlowError, match=r"line 2: 'mg'.*skip=\[2\] \(--skip 2\)"):
        read_table(path)
    assert_frame_equal(read_table(path, skip=[2]), CLEAN)


def test_labels_that_look_like_comments_or_totals_are_data(saved):
    frame = read_table(saved("kind,n\n#1,5\ntotal,2\n#2,4\n%a,1\ntotal,6\n"))
    assert frame["kind"].tolist() == ["#1", "total", "#2", "%a", "total"]


def test_total_as_the_last_category_is_data(saved):
    for rows in ["part,61\npart,70\ntotal,54\ntotal,66\n", "part,a\npart,b\npart,b\ntotal,a\n"]:
        assert len(read_table(saved("surgery,x\n" + rows))) == 4


def test_margins_are_not_counted_twice(saved):
    path = saved("a,b,n\nx,u,1\nx,v,2\nx,Sum,3\ny,u,4\ny,v,5\ny,Sum,9\n")
    with pytest.raises(InfoFlowError, match=r"line 4.*sums of the others.*--missing Sum"):
        read_table(path)
    assert read_table(path, missing="Sum").dropna()["n"].sum() == 12


def test_an_unnamed_column_of_years_stays(saved):
    assert read_table(saved(",x\n1930,5\n1931,7\n"))["column1"].tolist() == [1930, 1931]


def test_the_frame_says_what_was_read_and_can_be_changed(saved):
    frame = read_table(saved("Title\n" + with_row(f"{HEADER}\n\nsmall,,3")))
    assert frame.attrs["read"][0].startswith("Read 7 rows and 3 columns of comma-separated text")
    assert frame.attrs["read"][1:] == [
        "Skipped 1 title or comment line at the top.",
        "Skipped 1 repeated header.",
        "Skipped 1 empty row.",
        "Missing values: 1 in dose.",
    ]
    frame.loc[0, "n"] = 0
    assert frame["n"][0] == 0


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        (with_row("small,1"), "line 5.*2 cells where the table has 3"),
        (with_row("small,1,5,7"), "line 5.*4 cells"),
        (with_row('"small,1,5'), "line 5 opens a quote"),
        ("a,b\n1,2,5\n1,3,5\n", "2 names, but the rows have 3 cells"),
        ("a,a\n1,2\n", "2 columns are called 'a'"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\x81\x8d", "is not"),
        (b"PK\x03\x04 no more", "not a readable Excel"),
        (b"PAR1 no more", "Parquet file cannot be read"),
        (b"\xd0\xcf\x11\xe0", "save it as .xlsx"),
    ],
)
def test_broken_files_are_refused_with_the_cause(saved, content, cause):
    with pytest.raises(InfoFlowError, match=cause):
        read_table(saved(content))


def test_only_local_files_are_read(tmp_path):
    (tmp_path / "t.csv").write_text(TEXT, "utf-8")
    with pytest.raises(InfoFlowError, match="not a local file"):
        read_table((tmp_path / "t.csv").as_uri())
    for path in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(InfoFlowError, match="cannot (be )?read"):
            read_table(path)


@pytest.mark.parametrize(
    ("name", "peer_options"),
    [
        ("ChickEgg.csv", {}),
        ("UCBAdmissions.csv", {}),
        ("kidney_stones.csv", {}),
        ("mouse_area_spike_counts.csv", {}),
        ("sachs1_excel_bom.csv", {}),
        ("college_plans.tsv", {"sep": "\t"}),
        ("sachs_discrete_with_targets.tsv", {"sep": "\t"}),
        ("sachs_log_with_conditions.tsv", {"sep": "\t"}),
        ("2coupledRandomCols-1.txt", {"sep": r"\s+", "names": ["column1", "column2"]}),
        (
            "heart_breath.txt",
            {"sep": r"\s+", "comment": "%", "names": ["column1", "column2", "column3"]},
        ),
    ],
)
def test_reference_files_read_as_pandas_reads_them_when_told_how(
    reference_data, name, peer_options
):
    expected = pd.read_csv(reference_data / name, **peer_options)
    assert_frame_equal(read_table(reference_data / name), expected, check_dtype=False, rtol=1e-14)


def test_air_quality(reference_data):
    path = reference_data / "AirQualityUCI_semicolon_decimalcomma.csv"
    with pytest.raises(InfoFlowError, match=r"missing=\[-200\] \(--missing -200\)"):
        read_table(path)
    frame = read_table(path, missing=[-200])
    peer = pd.read_csv(path, sep=";", decimal=",", na_values=["5,NaN"]).iloc[:9357, 2:15]
    assert_frame_equal(frame.iloc[:, 2:].astype(float), peer.replace(-200, np.nan))
    assert frame["Date"][0] == pd.Timestamp("2004-03-10")


@pytest.mark.parametrize("header", ['"% change","tag"', "% change,tag"])
def test_a_header_may_start_like_a_comment(saved, header):
    assert list(read_table(saved(f"{header}\n1.5,a\n2.5,b\n"))) == ["% change", "tag"]


def test_a_hashtag_with_a_missing_value_is_data(saved):
    frame = read_table(saved('tag,n\nnews,2\n"#dogs",\n#birds,\nart,4\n'))
    assert frame["tag"].tolist() == ["news", "#dogs", "#birds", "art"]


def test_a_row_of_questions_is_refused_by_its_line(saved):
    path = saved("Q1,Q2\nDo you run?,Do you swim?\n" + "yes,no\nno,no\nno,yes\n" * 5)
    with pytest.raises(InfoFlowError, match="line 2.*second header.*--skip 2"):
        read_table(path)
    assert len(read_table(path, skip=2)) == 15


def test_blanks_inside_cells_separate_nothing(saved):
    frame = read_table(saved("x,y\n" + "".join(f"{n} kg,R$ {n}.5\n" for n in range(20))))
    assert frame.iloc[-1].to_dict() == {"x": 19, "y": 19.5}


def test_lines_are_counted_past_cells_with_line_breaks(saved):
    text = 'note,x\n"two\n\nlines",1\n5" disk,2\nc,3\n'
    assert read_table(saved(text))["note"].tolist() == ["two\n\nlines", '5" disk', "c"]
    with pytest.raises(InfoFlowError, match="line 7: 'few'"):
        read_table(saved(text + "d,few\n"))
