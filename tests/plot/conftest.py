import itertools

import matplotlib
import pytest

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    import matplotlib.pyplot as plt

    yield
    plt.close("all")


@pytest.fixture
def texts_of():
    """The texts that a picture shows, after checking that no two of them overlap."""
    from matplotlib.text import Text

    def texts(ax):
        drawn = {}
        draw = Text.draw

        def record(text, renderer):
            draw(text, renderer)
            if text.get_visible() and text.get_text():
                drawn[id(text)] = (text.get_text(), text.get_window_extent(renderer).padded(-0.5))

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Text, "draw", record)
            ax.figure.canvas.draw()
        for (first, one), (second, other) in itertools.combinations(drawn.values(), 2):
            assert not one.overlaps(other), (first, second)
        return [words for words, _ in drawn.values()]

    return texts
