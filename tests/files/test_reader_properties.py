"""Whatever a file holds, the readers return a value or raise InfoFlowError."""

import io
from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from pgmpy_infoflow import InfoFlowError, read_table
from pgmpy_infoflow.files import delimited
from pgmpy_infoflow.files.graphs import load_graph

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=list(HealthCheck),
)
WORDS = (
    "a|A|b|x y|Total|NA|None|nan|true|FALSE|0|1|2|-200|99|007|1.5|1,5|1.234|1e400|-inf|5%|$3|(2)|"
    '99999999999999999999|2024-01-31|01/02/2024|2024Q1|0001Q1|Jan 2024|9999-12|#|# c|%|"|""|é|²|'
    "2024-01-31 10:00+01:00|31/12/68|\0|---|sep=;|| |Source: me"
)
CELLS = st.sampled_from(WORDS.split("|")) | st.text(max_size=3)
TABLES = st.builds(
    lambda rows, separator: "\n".join(separator.join(row) for row in rows),
    st.integers(1, 4).flatmap(
        lambda n: st.lists(st.lists(CELLS, min_size=n, max_size=n) | st.lists(CELLS), max_size=7)
    ),
    st.sampled_from(",;\t| "),
)
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "columns": st.lists(CELLS, max_size=3),
        "missing": st.lists(CELLS, max_size=2),
        "keep": st.lists(CELLS, max_size=2),
        "header": st.booleans(),
        "dayfirst": st.booleans(),
        "ignore_case": st.booleans(),
        "decimal": st.sampled_from(".,"),
    },
)
TOKENS = (
    "A|B|C| |\n|->|<-|<->|--|;|,|{|}|[|]|\"|'|=|#|//|/*|[-1]|(t+1)|[latent]|latent:|dag {|"
    "digraph {|subgraph|node|[dir=both]|[label=A]|Graph Nodes:|Graph Edges:|1. | --> |0|1|:1|"
    "from,to|()"
)
PIECES = st.sampled_from(TOKENS.split("|"))


@pytest.mark.parametrize("fast", [False, True])
@seeded
@given(content=TABLES | st.binary(max_size=60), options=OPTIONS)
def test_any_table(saved, monkeypatch, fast, content, options):
    monkeypatch.setattr(delimited, "_SMALL_BYTES", 0 if fast else 10**6)
    with suppress(InfoFlowError):
        frame = read_table(saved(content), **options)
        assert len(frame)
        assert frame.columns.is_unique


@pytest.mark.parametrize("writer", ["to_parquet", "to_excel"])
@settings(seeded, max_examples=40)
@given(place=st.floats(0, 1), noise=st.binary(min_size=1, max_size=4))
def test_any_damaged_file(saved, writer, place, noise):
    buffer = io.BytesIO()
    getattr(pd.DataFrame({"a": [1, 2], "b": ["x", "y"]}), writer)(buffer, index=False)
    content = bytearray(buffer.getvalue())
    start = int(place * len(content))
    content[start : start + len(noise)] = noise
    with suppress(InfoFlowError):
        assert len(read_table(saved(bytes(content))))


@seeded
@given(
    rows=st.lists(
        st.tuples(
            st.sampled_from(["low", "very high", "a,b", 'say "x"', "None", "é;"]),
            st.integers(-8, 90),
            st.integers(-400, 400).map(lambda n: n / 4 + 0.0625),
        ),
        min_size=1,
    ),
    separator=st.sampled_from(",;\t| "),
    decimal=st.sampled_from(".,"),
    index=st.booleans(),
)
def test_what_pandas_writes_is_read_back(saved, rows, separator, decimal, index):
    frame = pd.DataFrame(rows, columns=["kind", "n", "x"])
    text = frame.to_csv(sep=separator, decimal=decimal, index=index, quoting=2 * (separator == " "))
    # Some tables end in the mean of their rows.
    assert_frame_equal(read_table(saved(text), keep=frame["kind"].unique()), frame)


@settings(seeded, max_examples=400)
@given(text=st.lists(PIECES | st.text(max_size=2), max_size=25).map("".join) | TABLES)
def test_any_graph(saved, text):
    with suppress(InfoFlowError):
        assert load_graph(saved(text)).nodes
