import gzip
from importlib.util import find_spec
from pathlib import Path

import pytest

from pgmpy_infoflow import InfoFlowError, TooLargeError, read_graph
from pgmpy_infoflow.files.graphs import load_graph
from pgmpy_infoflow.graphs.conversion import as_causal_graph

EXAMPLES = Path(find_spec("pgmpy").origin).parent / "utils" / "example_models"
TRIANGLE = {("Z", "X"), ("Z", "Y"), ("X", "Y")}
SPELLINGS = [
    "Z -> X\nZ -> Y\nX -> Y\n",
    "Z->X->Y;Z->Y",
    "1. Z --> X\n2. Z --> Y\n- X -> Y",
    "Y <- X <- Z --> Y",
    "Z → X, X → Y, Z => Y",
    "Z -> X, Y\nX -> Y",
    "Z, X -> Y; Z -> X",
    "Z -> {X, Y}; X -> Y",
    "# a -> b\nZ -> X -> Y  # c -> d\n// e\n\"Z\" -> 'Y'\n",
    "```\nZ -> X -> Y\r\nZ -> Y\n```",
    'dag {\nbb="0,0,1,1"\nX [exposure,pos="1,2"]\nZ -> { X Y } X -> Y [beta=0.3]\n}',
    "dag{Z->{X->Y}}",
    '/* x */ strict digraph "g" { rankdir=LR; node [shape=box]\n Z -> {X; Y} [label="a]->b"]\n'
    'subgraph cluster_0 { label="in"; Y:n -> X [dir=back] } X -> Z [style=invis] }',
    'digraph { 0 [label="Z"]; 1 [label="X"]; 2 [label="Y"]; 0 -> 1 -> 2; 0 -> 2 }',
    "Graph Nodes:\nX;Y;Z\n\nGraph Edges:\n1. Z --> X dd nl\n2. Y <-- Z\n3. X --> Y\n\n"
    "Graph Attributes:\nBIC: -12.5\n",
    ",X,Y,Z\nX,0,1,0\nY,0,0,0\nZ,1,1,0\n",
    "from;X;Y;Z\nZ;0,5;-2;\nX;;1;\nY;;;\n",
    "X\tY\tZ\n0\t1\t0\n0\t0\t0\n1\t1\t0\n",
    "From,To\nZ,X\nZ,Y\nX,Y\n",
    '"","to","from"\n"1","X","Z"\n"2","Y","Z"\n"3","Y","X"\n',
    "Z,X\nZ,Y\nX,Y\n",
    "Z X\nZ Y\nX Y\n",
]


@pytest.mark.parametrize("text", SPELLINGS)
def test_every_notation_gives_the_same_graph(saved, text):
    for source in (text, saved(text), saved(text.encode("utf-16"), "wide.txt")):
        graph = load_graph(source)
        assert (set(graph.edges), set(graph.nodes)) == (TRIANGLE, {"X", "Y", "Z"})
        assert not graph.bidirected + graph.undirected


@pytest.mark.parametrize(
    "name",
    [
        "p44/42",
        "heart rate",
        "CO(GT)",
        "IL-6",
        "dose [mg]",
        "q[1]",
        "cost_t",
        "latent heat",
        "Crohn's",
        "CD4+",
        "o",
        "12",
        "fat %",
    ],
)
def test_names_need_no_quotes(name):
    assert load_graph(f"A -> {name} -> B; {name}->C").edges == (
        ("A", name),
        (name, "B"),
        (name, "C"),
    )


def test_quotes_protect_any_name():
    assert load_graph('"a -> b; #1" -> "x, \\"y\\""').edges == (("a -> b; #1", 'x, "y"'),)


@pytest.mark.parametrize(
    "text",
    [
        "A <-> B; B -- C; U -> A; latent: U; D",
        "latent U\nA <-> B; B -- C; U -> A; D",
        "A <-> B\nB --- C\nU [latent] -> A\nD",
        "pdag { U [latent] D A <-> B B -- C U -> A }",
        "digraph { U [latent=true]; D; A -> B [dir=both]; B -> C [dir=none]; U -> A }",
        "Graph Nodes:\nA,B,C,D,(U)\nGraph Edges:\n1. A <-> B\n2. B --- C\n3. U --> A",
    ],
)
def test_other_edges_hidden_nodes_and_lone_nodes(text):
    graph = load_graph(text)
    assert (graph.edges, graph.bidirected) == ((("U", "A"),), (("A", "B"),))
    assert (graph.undirected, graph.latents) == ((("B", "C"),), {"U"})
    assert set(graph.nodes) == set("ABCDU")


@pytest.mark.parametrize(
    "text",
    [
        "X[-1] -> Y; Y[-2] -> Y[0]",
        "X(t-1) -> Y(t); Y (t - 2) -> Y",
        '"X"[t-1] -> Y[t]; Y_{t-2} -> Y_t',
        "X(t) -> Y(t+1); Y(t-1) -> Y(t+1)",
        'digraph { "X[-1]" -> Y; "Y[-2]" -> Y }',
        "from,to\nX[-1],Y\nY[-2],Y",
        "Graph Nodes:\nX;Y;X:1;Y:2\nGraph Edges:\n1. X:1 --> Y\n2. Y:2 --> Y",
    ],
)
def test_lags(text):
    graph = load_graph(text)
    assert graph.edges == ((("X", -1), ("Y", 0)), (("Y", -2), ("Y", 0)))
    assert all(isinstance(node, tuple) for node in graph.nodes)


def test_edges_one_step_ahead_do_not_move_the_other_edges():
    graph = load_graph("X(t) -> Y(t+1); Z(t) -> W(t)")
    assert graph.edges == ((("X", -1), ("Y", 0)), (("Z", 0), ("W", 0)))


def test_a_hidden_series_is_hidden_at_every_lag():
    assert load_graph("U[-1] -> U -> X; latent: U").latents == {("U", -1), ("U", 0)}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("A -> B -> C -> A", "cycle: A -> B -> C -> A"),
        ("A -> B\nB ->\n", "line 2 .* lacks a name"),
        ("A -> B\nB > C", "line 2 .* unknown arrow"),
        ("A -> B\nB - C", "unknown arrow"),
        ("A o-> B", "unknown arrow"),
        ("A <-o B", "unknown arrow"),
        ('A -> "B', "unmatched"),
        ("A -> {B C}", "blank inside braces"),
        ("dag { A -> B", "closing brace"),
        ("pag { A @-> B }", "is a PAG"),
        ("X -> Y [lag=1]", "lag as an attribute"),
        ("X -> Y[-1]", "back in time"),
        ("Graph Nodes:\nA;B\nGraph Edges:\n1. A o-> B", "line 4 .* circle"),
        ("Graph Nodes:\nA;B\nGraph Edges:\n1. A --> C", "'C' is not a node"),
        ("from,A,B\nA,0,0.5\nB,1,0\n", "cycle"),
        (",A,B,C\nA,0,1,0\nB,0,0,1\n", "line 2|3 column names and 2 rows"),
        ("left,right\nA,B\nB,C\n", "header or an edge"),
        ("from,to,lag\nA,B,1\n", "'lag'"),
        ("# nothing\n", "empty"),
        ("grpah.txt", "cannot read grpah.txt"),
        ("my--graph.txt", "cannot read"),
        ("graphs/old--new", "cannot read"),
        ("graph", "cannot read graph"),
    ],
)
def test_faults_are_named(text, cause):
    with pytest.raises(InfoFlowError, match=cause):
        load_graph(text)


def test_groups_that_multiply_past_the_limit_are_refused():
    causes, effects = (" ".join(f"{letter}{i}" for i in range(1000)) for letter in "ab")
    with pytest.raises(TooLargeError, match="edges"):
        load_graph(f"dag {{ {{{causes}}} -> {{{effects}}} }}")


def test_bif_under_any_name(saved):
    graph = load_graph(EXAMPLES / "asia.bif.gz")
    assert (len(graph.edges), set(graph.parents["either"])) == (8, {"lung", "tub"})
    text = gzip.decompress((EXAMPLES / "asia.bif.gz").read_bytes())
    assert set(load_graph(saved(text, "asia.txt")).edges) == set(graph.edges)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # From pgmpy's use of pyparsing.
@pytest.mark.parametrize("name", ["Shrier_2008.txt", "Thoemmes_2013.txt", "Kampen_2014.txt"])
def test_dagitty_files_read_as_pgmpy_reads_them(name):
    from pgmpy.base import DAG

    theirs, ours = DAG.from_dagitty(filename=EXAMPLES / name), read_graph(EXAMPLES / name)
    assert (set(ours.edges()), ours.latents) == (set(theirs.edges()), theirs.latents)


def test_the_pgmpy_class_follows_the_edges():
    graphs = [read_graph(text) for text in ("A -> B", "A <-> B", "A -- B")]
    assert [type(graph).__name__ for graph in graphs] == ["DAG", "ADMG", "PDAG"]


def test_both_notations_of_the_sachs_graph_agree(reference_data):
    dagitty, tetrad = (
        load_graph(reference_data / f"sachs.{end}") for end in ("dagitty", "tetrad.txt")
    )
    assert len(dagitty.edges) == 20
    assert set(dagitty.edges) == set(tetrad.edges)


@pytest.mark.parametrize(
    ("attributes", "arrow"),
    [
        ("dir=both, arrowtail=none, arrowhead=normal", "X -> Y"),
        ("dir=both, arrowtail=normal, arrowhead=none", "Y -> X"),
        ("dir=both, arrowtail=none, arrowhead=none", "X -- Y"),
        ('dir="both", style=dashed', "X <-> Y"),
        ("arrowtail=normal", "X -> Y"),
        ("arrowhead=none", "X -- Y"),
    ],
)
def test_a_dot_edge_is_the_arrow_that_is_drawn(attributes, arrow):
    nodes = "0 [label=X]; 1 [label=Y]"
    assert repr(load_graph(f"digraph {{ {nodes}; 0 -> 1 [{attributes}] }}")) == arrow
    assert repr(load_graph(f"digraph {{ edge [{attributes}]; X -> Y }}")) == arrow


def test_dot_defaults_hold_from_their_place_to_their_closing_brace():
    text = 'digraph { A -> B; { edge [dir=both]; node [observed=no]; B -> U } "a:b":n -> C }'
    graph = load_graph(text)
    assert (repr(graph), graph.latents) == ("A -> B; a:b -> C; B <-> U", {"U"})
    assert repr(load_graph("graph { A -- B; B -- C [dir=forward] }")) == "B -> C; A -- B"


def test_dot_past_its_limits_is_refused():
    for body in ("{" * 30 + "}" * 30, "a -> b;" * 30_000):
        with pytest.raises(TooLargeError, match="DOT is read up to"):
            load_graph(f"digraph {{ {body} }}")


@pytest.mark.parametrize("mark", ["u", "l", "unobserved", 'l,pos="1,2"'])
def test_dagittys_forms_of_latent(mark):
    assert load_graph(f"dag {{ U [{mark}] X [e] U -> X }}").latents == {"U"}


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        (",A,B,C,D\nA,0,-1,0,0\nB,1,0,1,0\nC,0,1,0,-1\nD,0,0,-1,0\n", "A -> B; B <-> C; C -- D"),
        ("A,B\n0,-1\n-1,0\n", "A -- B"),
        (",A,B,C\nA,0,1,0\nB,1,0,1\nC,0,0,0\n", "B -> C; A -- B"),
        ("from,A,B\nA,0,1\nB,1,0\n", "A -- B"),
        ("to,A,B,C\nA,0,0,0\nB,0.7,0,NaN\nC,0,NaN,0\n", "A -> B; B <-> C"),
        ("to,A,B,C\nA,0,0,0\nB,0.7,0,\nC,0,,0\n", "A -> B; B <-> C"),
    ],
)
def test_conventions_of_matrices(text, edges):
    assert repr(load_graph(text)) == edges


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mag { X -> Y }", "is a MAG"),
        ("digraph { X -> Y [dir=both, arrowtail=odot] }", "is a PAG"),
        (",A,B\nA,0,2\nB,1,0\n", "is a PAG"),
        ("dag { S [selected] X -> S }", "selection node 'S'"),
        ("dag { S [s] X -> S }", "selection node 'S'"),
        ("X -> S; S [selected]", "selection node 'S'"),
        (",A,B\nA,0,1\nB,1,0\n", "ambiguous"),
        (",A,B\nA,0,0\nB,0.7,0\n", "ambiguous.*LiNGAM"),
        (",A,B,C\nA,0,0,0\nB,1,0,\nC,0,,0\n", "ambiguous"),
        ("digraph { A -> }", "not valid DOT"),
        ("digraph { A -> B } C -> D }", "not valid DOT"),
    ],
)
def test_what_is_no_dag_or_is_ambiguous_is_refused_by_name(text, cause, capsys):
    with pytest.raises(InfoFlowError, match=cause):
        load_graph(text)
    assert capsys.readouterr().out == ""


def test_edits_to_a_pdag_count_and_a_mag_is_refused():
    from pgmpy.base import MAG, PDAG

    pdag = PDAG([("A", "B"), ("A", "E")], [("B", "C"), ("C", "D")])
    pdag.remove_edge("C", "B")
    pdag.add_edge("A", "D")
    pdag.remove_node("E")
    assert repr(as_causal_graph(pdag)) == "A -> B; A -> D; B -> C; C -- D"
    with pytest.raises(InfoFlowError, match="is a MAG"):
        as_causal_graph(MAG())
