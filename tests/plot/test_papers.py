import numpy as np
from matplotlib.figure import Figure

from pgmpy_infoflow import papers
from pgmpy_infoflow.plot import papers as pictures


def test_figure_1b_draws_each_influence_beside_its_null():
    table, ax = papers.figure_1b([0.1, 2]), Figure().subplots()
    assert pictures.figure_1b(table, ax=ax) is ax
    drawn = np.concatenate([bars.lines[0].get_ydata() for bars in ax.containers])
    np.testing.assert_allclose(
        drawn.astype(float), table.sort_values(["source", "ratio"])["influence"]
    )
    assert len(ax.collections) == 4 + 2


def test_one_figure_holds_all_three():
    import matplotlib.pyplot as plt

    figure = pictures.figures()
    plt.close(figure)
    example_7, _, message = figure.axes
    assert example_7.lines[0].get_ydata()[-1] > 0.99
    np.testing.assert_allclose(
        message.lines[1].get_ydata(), papers.schalkwijk_kailath_curves()["bob"]
    )
