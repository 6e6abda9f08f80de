from pgmpy_infoflow.graphs.compaction import compacted
from pgmpy_infoflow.graphs.formula import Conditional, Probability, Sum


def p(outcomes, given=""):
    return Probability(tuple(outcomes), tuple(given))


def test_the_chain_rule_is_undone_and_unread_variables_are_summed_out():
    formula = Sum(tuple("xyz"), (p("x"), p("y", "x"), p("z", "xy"), p("b", "axz")))
    assert compacted(formula) == Sum(tuple("xz"), (p("xz"), p("b", "axz")))


def test_a_conditional_of_an_observed_distribution_is_observed():
    joint = Sum((), (p("a", "z"), p("b", "az")))
    assert compacted(Conditional(("b",), joint)) == p("b", "az")


def test_the_front_door_is_left_alone():
    formula = Sum(("m",), (p("m", "a"), Sum(("a",), (p("a"), p("b", "am")))))
    assert compacted(formula) == formula
