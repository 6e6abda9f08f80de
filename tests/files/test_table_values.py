"""Numbers, dates, labels and missing values in a column."""

import numpy as np
import pandas as pd
import pytest

from pgmpy_infoflow import InfoFlowError, read_table


@pytest.fixture
def column(saved):
    def read(cells, separator="\t", **options):
        lines = [f"{row}{separator}{cell}\n" for row, cell in enumerate(cells)]
        return read_table(saved(f"row{separator}x\n" + "".join(lines)), **options)["x"]

    return read


def test_whole_numbers_stay_integers(column):
    assert column(["1", "2.0", "3e2"]).dtype == np.int64
    gaps = column(["9007199254740993", "", "NA", "#DIV/0!", "nan"])
    assert gaps.dtype == "Int64"
    assert gaps.tolist() == [2**53 + 1, *[pd.NA] * 4]
    assert column(["1", "2"], floats="x").dtype == np.float64


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "7", "12"],
        ["12345678901234567890", "12345678901234567891"],
        ["None", "+", "-"],
        ["0x10", "0x1F"],
    ],
)
def test_labels_are_kept_as_written(column, cells):
    assert column(cells).tolist() == cells


def test_units_that_all_cells_share_are_dropped(column):
    assert column(["5%", "7.5 %"]).tolist() == [5, 7.5]
    assert column(["$1,200.50", "-$3"]).tolist() == [1200.5, -3]
    with pytest.raises(InfoFlowError, match="'5%'"):
        column(["0.1", "5%", "0.2"])


def test_truth_values(column):
    assert column(["TRUE", "false", "True"]).tolist() == [True, False, True]
    assert column(["TRUE", "NA"]).tolist() == [True, pd.NA]


def test_na_among_labels_is_the_users_call(column):
    cells = ["EU", "NA", "AS"]
    with pytest.raises(InfoFlowError, match=r"line 3: 'NA'.*--missing NA.*--keep NA"):
        column(cells)
    assert column(cells, keep=["NA"]).tolist() == cells
    assert column(cells, missing=["NA"]).isna().tolist() == [False, True, False]


@pytest.mark.parametrize("word", ["None", "about 3", "<0.1"])
def test_a_stray_word_among_numbers(column, word):
    cells = ["1", "2", word, "4"]
    with pytest.raises(InfoFlowError, match=r"line 4: .* not a number.*--missing.*--text x"):
        column(cells)
    assert column(cells, missing=word).tolist() == [1, 2, pd.NA, 4]
    assert column(cells, text="x").tolist() == cells


def test_a_common_word_does_not_turn_numbers_into_labels(column):
    with pytest.raises(InfoFlowError, match="'unknown'"):
        column(["1.5", "2.5", "3.5", *["unknown"] * 20])


def test_labels_that_differ_in_case(column):
    cells = ["Aa", "aa", "AA"]
    with pytest.raises(InfoFlowError, match=r"line 3: 'aa'.*'Aa'.*--ignore-case.*--match-case"):
        column(cells)
    assert column(cells, ignore_case=False).tolist() == cells
    assert column(cells, ignore_case=True).tolist() == ["Aa"] * 3


@pytest.mark.parametrize(
    ("cells", "code"),
    [(["2.6", "-200.0", "1.5"], -200), (["1", "2", "99", "99"], 99)],
)
def test_an_evident_missing_code_stops_the_reading(column, cells, code):
    with pytest.raises(InfoFlowError, match=f"--missing {code}.*--keep {code}"):
        column(cells)
    assert column(cells, missing=[code]).max() < 3
    assert code in column(cells, keep=[code]).tolist()


@pytest.mark.parametrize("cells", [[-200, 0, 100, 200], [-200, -150, 0, 90], [40, 70, 99, 99]])
def test_real_values_are_not_taken_for_codes(column, cells):
    assert column(cells).tolist() == cells


@pytest.mark.parametrize(
    ("cell", "separator", "point", "comma"),
    [("1,234", "\t", 1234, 1.234), ("1.234", ";", 1.234, 1234)],
)
def test_a_mark_before_three_digits_is_ambiguous(column, cell, separator, point, comma):
    with pytest.raises(InfoFlowError, match=r"line 2: .*--decimal \..*--decimal ,"):
        column([cell, "5"], separator)
    assert column([cell, "5"], separator, decimal=".")[0] == point
    assert column([cell, "5"], separator, decimal=",")[0] == comma


def test_a_code_for_one_column(saved):
    frame = read_table(saved("age,answer\n99,1\n80,99\n"), missing={"Answer": 99})
    assert frame.to_dict("list") == {"age": [99, 80], "answer": [1, None]}


def test_other_columns_settle_the_decimal_mark(saved):
    assert read_table(saved("a;b\n0,5;1.234\n1,5;987\n"))["b"].tolist() == [1234, 987]
    assert read_table(saved("a;b\n0.5;1.234\n1.5;987\n"))["b"].tolist() == [1.234, 987]


@pytest.mark.parametrize(
    "form",
    [
        *["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m/%d/%y"],
        *["%d %b %Y", "%d %B %Y", "%d-%b-%y", "%B %d, %Y", "%Y-%m-%dT%H:%M:%SZ"],
        *["%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%Y/%m/%d %H:%M:%S"],
    ],
)
def test_spellings_of_dates(column, form):
    days = pd.date_range("1968-12-29", periods=20, freq="6h" if "%M" in form else "D")
    assert column(days.strftime(form)).tolist() == days.tolist()


@pytest.mark.parametrize("form", ["%Y-%m", "%m/%Y", "%b %Y", "%B %Y", "%b-%y", "%YM%m", "%Y %b"])
def test_spellings_of_months(column, form):
    months = pd.date_range("2023-11-01", periods=14, freq="MS")
    assert column(months.strftime(form)).tolist() == months.tolist()


@pytest.mark.parametrize("form", ["%YQ%q", "%Y-Q%q", "%Y q%q", "Q%q %Y"])
def test_spellings_of_quarters(column, form):
    quarters = pd.period_range("1959Q3", periods=6, freq="Q")
    assert column(quarters.strftime(form)).tolist() == quarters.to_timestamp().tolist()


@pytest.mark.parametrize("cells", ["20240131,1\n20240201,2", "45322,1\n45323,2"])
def test_numbers_are_dates_only_in_a_column_called_date(saved, cells):
    days = read_table(saved("Start date,x\n" + cells))["Start date"]
    assert days.tolist() == [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01")]
    assert read_table(saved("updates,x\n" + cells))["updates"].dtype == np.int64
    assert read_table(saved("date,x\n1990,1\n1991,2"))["date"].tolist() == [1990, 1991]


def test_zones_become_utc(column):
    times = column(["2024-03-31 01:00+01:00", "2024-03-31 03:00+02:00"])
    assert times.tolist() == [pd.Timestamp("2024-03-31 00:00"), pd.Timestamp("2024-03-31 01:00")]


def test_day_or_month_first(column):
    cells = ["01/01/2024", "01/02/2024"]
    with pytest.raises(InfoFlowError, match=r"line 3: '01/02/2024'.*dayfirst=True \(--dayfirst\)"):
        column(cells)
    assert column(cells, dayfirst=True)[1] == pd.Timestamp("2024-02-01")
    assert column(cells, dayfirst=False)[1] == pd.Timestamp("2024-01-02")


def test_a_stray_among_dates(column):
    with pytest.raises(InfoFlowError, match="line 4: '2024-02-30' in column 'x' is not a date"):
        column(["2024-02-28", "2024-02-29", "2024-02-30"])


@pytest.mark.parametrize("form", ["{} kg", "{}mg/dL", "R$ {}", "{} €", "₹{}", "USD {}", "{} °C"])
def test_measurements_lose_their_unit(column, form):
    values = [n / 2 for n in range(1, 30)]
    assert column(map(form.format, values)).tolist() == values


def test_another_unit_is_a_stray(column):
    with pytest.raises(InfoFlowError, match="line 22: '900 g'"):
        column([*(f"{n} kg" for n in range(20)), "900 g"])


@pytest.mark.parametrize("cells", [["10 mg", "20 mg"], [f"S{n}" for n in range(30)]])
def test_doses_and_names_stay_labels(column, cells):
    assert column(cells).tolist() == cells


def test_accounts(column):
    cells = [" $1,200.50 ", " $(53.31)", "($2)", " $-   ", "$-4"]
    assert column(cells).tolist() == [1200.5, -53.31, -2, 0, -4]


def test_indian_digit_groups(column):
    assert column(["12,34,567", "1,00,000", "5,000"]).tolist() == [1234567, 100000, 5000]


def test_a_late_hexadecimal_code_is_no_number(column):
    with pytest.raises(InfoFlowError, match="'0x10'.*--text x"):
        column(["1", "2"] * 400 + ["0x10"])


def test_a_dash_among_labels_is_the_users_call(column):
    with pytest.raises(InfoFlowError, match="line 3: '-'.*--missing -.*--keep -"):
        column(["yes", "-", "no"])
    assert column(["yes", "-", "no"], keep="-").tolist() == ["yes", "-", "no"]


@pytest.mark.parametrize("form", ["%H:%M", "%H:%M:%S", "%I:%M %p", "%H.%M.%S"])
def test_clock_times_are_durations(column, form):
    times = pd.timedelta_range("0h", periods=40, freq="30min")
    assert column((pd.Timestamp(0) + times).strftime(form)).tolist() == times.tolist()


@pytest.mark.parametrize(
    "form", ["%G-W%V", "%GW%V", "%G-W%V-%u", "%a %d %b %Y", "%A, %B %d, %Y", "%Y-%m-%d (%a)", "%c"]
)
def test_weeks_and_weekdays(column, form):
    mondays = pd.date_range("2020-11-16", periods=20, freq="7D")
    assert column(mondays.strftime(form)).tolist() == mondays.tolist()


def test_months_after_a_point_in_a_column_called_date(saved):
    months = pd.date_range("2005-01-01", periods=14, freq="MS")
    frame = read_table(saved("date,x\n" + "".join(months.strftime("%Y.%m,1\n"))))
    assert frame["date"].tolist() == months.tolist()


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "Europe/London"])
def test_local_midnights_are_dates(column, zone):
    days = pd.bdate_range("2024-03-01", periods=40)
    assert column(days.tz_localize(zone).astype(str)).tolist() == days.tolist()
