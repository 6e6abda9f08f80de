"""Independent rows held in memory."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..design.sample import Sample
from ..variables import Group, Name
from .data import Selection
from ..design.frame import TypedFrame, Typing, checked_weights
from ..design.regimes import read_regimes


class Rows:
    def __init__(
        self,
        data: pd.DataFrame,
        typing: Typing,
        weights: Name | None = None,
        regime: Name | None = None,
        nodes: Group = (),
        positions: Sequence[Name] | None = None,
        known_regimes: Sequence[Group] = (),
    ) -> None:
        self._weights = None if weights is None else checked_weights(weights, data[weights])
        self._frame = TypedFrame(data, typing, self._weights)
        self._regime: np.ndarray | None = None
        self.regimes: list[Group] = []
        if regime is not None:
            self._regime, self.regimes = read_regimes(data[regime], nodes, positions, known_regimes)

    def select(self, names: Group, regimes: Sequence[int] | None = None) -> Selection:
        columns = {name: self._frame.column(name) for name in names}
        weights, regime = self._weights, self._regime
        unwanted = [] if weights is None else [weights == 0]
        if regimes is not None and regime is not None:
            unwanted.append(~np.isin(regime, regimes))
        missing = [column.missing for column in columns.values() if column.missing is not None]
        rows: np.ndarray | slice = slice(None)
        n_dropped = 0.0
        if unwanted or missing:
            left_out = np.logical_or.reduce(unwanted + missing)
            incomplete = left_out & ~np.logical_or.reduce(unwanted) if unwanted else left_out
            n_dropped = float((incomplete if weights is None else weights[incomplete]).sum())
            rows = np.flatnonzero(~left_out) if left_out.any() else rows
        sample = Sample(
            {name: column.take(rows) for name, column in columns.items()},
            None if weights is None else weights[rows],
            None if regime is None else regime[rows],
        )
        treatments = {name: column.treatment for name, column in columns.items()}
        return Selection(sample, n_dropped, treatments, lambda: self._frame.data.index[rows])
