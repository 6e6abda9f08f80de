"""The links of a vector autoregression, each with the lags that its source keeps."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TypeAlias

import numpy as np

from ..design.autoregression import LagProducts
from ..regression.least_squares import block, regress

# The positions of the targets and of the sources among some series.
Link: TypeAlias = tuple[tuple[int, ...], tuple[int, ...]]

# Raising the source's stop band by 20 dB outweighs any usual difference between two spectra at the
# filter's edge, and delays the source by less than a step.
_BLUR = 100


def link_fits(
    products: LagProducts,
    model: Sequence[int],
    order: int,
    depth: int,
    links: Sequence[Link],
    walks: Sequence[bool],
) -> Iterator[tuple[Link, np.ndarray, np.ndarray, np.ndarray]]:
    """For each link of one fit, the slopes and noise that `geweke` takes, and the slopes to test.

    A source with a unit root is tested with one more lag held fixed (Toda and Yamamoto 1995).
    Under a filter, the series that rises further above the stop band's noise seems to lead. So the
    source is tested with more noise, which can only take from what it predicts.
    """
    grams, size = products.unbiased(model, depth), len(model)

    def fit(sources: list[int], own: int, other: int, blur: float) -> tuple[np.ndarray, np.ndarray]:
        """The slopes on `order` of the sources' `own` lags, and the errors' covariance."""
        lags = [lag * size + source for lag in range(1, own + 1) for source in sources]
        others = [n for n in range(size, size * (other + 1)) if n % size not in sources]
        ridge = np.diag(np.bincount(lags, minlength=grams.shape[-1]) * blur * products.n_rows)
        slopes, errors = regress(grams + ridge if blur else grams, lags + others, range(size))
        slopes = slopes[:, : order * len(sources)].mT.reshape(len(grams), size, order, -1)
        return slopes, errors / products.n_rows

    for named, alike in groupby(links, key=lambda link: link[1]):
        sources = [model.index(own) for own in named]
        more, blur = any(walks[own] for own in named), _BLUR * products.stop_band(model)
        # No order undoes a filter, and then unequal lags would shrink the spectrum.
        slopes, noise = fit(sources, order, order if blur else depth, 0)
        tested = fit(sources, order + more, depth, blur)[0] if more or blur else slopes
        for link in alike:
            targets = [model.index(own) for own in link[0]]
            places = [*targets, *(n for n in range(size) if n not in targets + sources), *sources]
            yield link, slopes[:, places], block(noise, places, places), tested[:, targets]
