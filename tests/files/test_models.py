import gzip
import subprocess
import sys

import numpy as np
import pytest
from pgmpy.models import LinearGaussianBayesianNetwork
from pgmpy.readwrite import BIFReader, BIFWriter

import pgmpy_infoflow as pif
from pgmpy_infoflow.files.models import read_model

from ..bundled import FOLDER
from ..enumeration import brute_flow, random_network

BIF = """network tiny { }
variable A { type discrete [ 2 ] { off, on }; }
variable B { type discrete [ 2 ] { low, high }; }
probability ( A ) { table 0.5, 0.5; }
probability ( B | A ) { (on) 0.2, 0.8; (off) 0.9, 0.1; }"""


def read(folder, text, name="model.bif"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_model(folder / name)


@pytest.mark.parametrize("name", ["child", "sachs"])
def test_bundled_networks_equal_pgmpys_reading(name):
    path = FOLDER / f"{name}.bif.gz"
    model = BIFReader(string=gzip.decompress(path.read_bytes()).decode()).get_model()
    system = read_model(path)
    assert set(system.graph.edges) == set(model.edges())
    for cpd in model.cpds:
        names, values = system.factors[cpd.variable]
        assert list(names) == cpd.variables
        assert system.states[cpd.variable] == cpd.state_names[cpd.variable]
        np.testing.assert_allclose(values, cpd.values, atol=1e-6)


def test_what_pgmpy_writes_is_read(tmp_path):
    model = random_network(0, 5, edge_probability=0.8)
    flow = pif.information_flow(read(tmp_path, str(BIFWriter(model))), "V1", "V4")
    assert flow.bits == pytest.approx(brute_flow(model, ["V1"], ["V4"]))


def test_gaussian_json_equals_pgmpys_reading():
    path = FOLDER / "ecoli70.json"
    ours, theirs = read_model(path), LinearGaussianBayesianNetwork.load(path)
    for edge in theirs.edges():
        assert pif.information_flow(ours, *edge).bits == pytest.approx(
            pif.information_flow(theirs, *edge).bits
        )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ""),
        ("\n", " // variable C {\r\n"),
        ("network", "\ufeff/* two\nlines */ network"),
        ("};", '}; property "a // b; {c}"; property position = (1, 2);'),
        ("(on) 0.2, 0.8; (off) 0.9, 0.1;", "table 0.9 0.2 0.1 0.8;"),
        ("(on) 0.2, 0.8;", "default 2e-1, .8;"),
        ("B | A", '"B" "A"'),
        ("low, high", '"low" "high"'),
    ],
)
def test_dialects_with_no_final_newline(tmp_path, old, new):
    cpd = pif.causal_effect(read(tmp_path, BIF.replace(old, new)), "B", do="A")
    assert cpd.values.tolist() == [[0.9, 0.2], [0.1, 0.8]]
    assert cpd.state_names == {"B": ["low", "high"], "A": ["off", "on"]}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (BIF, "", "no variables"),
        ("0.1; }", "0.1;", "expected a complete"),
        ("(on) 0.2, 0.8;", "", r"no row for \(on\)"),
        ("(on)", "(up)", r"cannot read '\(up\)"),
        ("(on)", "(off)", r"cannot read '\(off\)"),
        ("0.2, 0.8", "0.2", "then 2 numbers"),
        ("0.2, 0.8", "0.2, much", "then 2 numbers"),
        ("0.2, 0.8", "0.3, 0.8", "sums to 1.1 at A=on"),
        ("0.2, 0.8", "-1, 2", "negative"),
        ("off, on", "off, off", "each of them once"),
        ("type discrete [ 2 ] { off, on }", "type continuous", "A needs a line"),
        ("B | A", "B | C", "'C' is not a declared"),
        ("B | A", "B | A, A", "twice"),
        ("variable B", "variable A", "two variable blocks"),
        ("probability ( A ) { table 0.5, 0.5; }", "", "A has no probability"),
        ("( A ) { table", "( A | B ) { default", "cycle"),
    ],
)
def test_a_malformed_bif_is_refused_by_name(tmp_path, old, new, message):
    with pytest.raises(pif.InfoFlowError, match=f"model.bif: .*{message}"):
        read(tmp_path, BIF.replace(old, new))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("m.bif.gz", gzip.compress(BIF.encode(), mtime=0)[:50], "cannot read"),
        ("m.bif", b"\x81\x8d\xff", "is not UTF-8"),
        ("m.uai", "", "not a model file"),
        ("m.json", "{", "not a linear Gaussian"),
        ("m.json", "[1]", "not a linear Gaussian"),
        ("m.json", '{"nodes": ["A"]}', "lacks 'arcs'"),
        ("m.json", '{"nodes": ["A"], "arcs": [], "cpds": {}}', "no CPD for A"),
        ("m.json", '{"nodes": ["A"], "arcs": [["A", "B"]], "cpds": {}}', "not among the nodes"),
    ],
)
def test_an_unreadable_file_is_refused(tmp_path, name, content, message):
    with pytest.raises(pif.InfoFlowError, match=message):
        read(tmp_path, content, name)


def test_a_flow_from_a_file_needs_no_pgmpy():
    script = (
        "import sys, pgmpy_infoflow as pif; from pgmpy_infoflow.files.models import read_model;"
        "pif.information_flow(read_model(sys.argv[1]), 'PKA', 'Erk'); print('pgmpy' in sys.modules)"
    )
    command = [sys.executable, "-c", script, FOLDER / "sachs.bif.gz"]
    assert subprocess.check_output(command, text=True).strip() == "False"
