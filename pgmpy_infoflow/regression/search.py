"""Stepwise selection of terms. It chooses lags, other series, curves and interactions alike."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from .between import between_effect
from .least_squares import NEGLIGIBLE, group_sums, independent, least_squares, whitening

# A candidate with less than this share of its variance left would make the fit unstable.
COLLINEAR = 1e-8
# Each coefficient needs about this many rows before tests of further ones can be trusted.
ROWS_A_COEFFICIENT = 4
# Wider candidates are indicators, whose directions each have rows of their own.
_MOST_STUDENTISED = 100
# Design effects are slow to compute. Once there are this many, a candidate that would fail at their
# lower quartile is passed over.
_ENOUGH_EFFECTS = 8

# For each size of candidate: their numbers, their columns and what `Search._inverses` gives.
Inverted = list[tuple[list[int], np.ndarray, np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Candidate:
    """Columns that enter together, if the test of their coefficients has a p-value below `level`.

    If the levels of all candidates sum to at most q, a useless one enters with chance at most q.
    """

    name: Hashable
    columns: tuple[int, ...]
    level: float


class Regressors:
    """The columns to choose from, with their products cached for any number of searches.

    `values` has shape (columns, rows), with each column on a scale near one. Multiply it and the
    responses by the root of any weights. The rows of one of the numbered `units` may be dependent,
    and `least_effect` is a design effect that holds whatever the units show.
    """

    def __init__(
        self, values: np.ndarray, units: np.ndarray | None = None, least_effect: float = 1.0
    ) -> None:
        self.values, self.units, self.least_effect = values, units, least_effect
        # Whether the units were sampled as wholes, as schools are and blocks of time are not.
        self.are_clusters = False
        self._rows: dict[int, np.ndarray] = {}
        self._blocks: dict[tuple[int, ...], np.ndarray] = {}
        self.latest: tuple[object, Inverted] = None, []
        self.squares = np.einsum("cn,cn->c", values, values)

    def products(self, columns: Sequence[int]) -> np.ndarray:
        """Some rows of the Gram matrix. Asking for many at once is quicker than one by one."""
        if new := [column for column in columns if column not in self._rows]:
            self._rows.update(zip(new, self.values[new] @ self.values.T, strict=True))
        return np.array([self._rows[c] for c in columns]).reshape(-1, len(self.values))

    def blocks(self, groups: Sequence[tuple[int, ...]]) -> np.ndarray:
        """The Gram matrix of each of some equally large groups of columns."""
        if len(groups[0]) == 1:
            return self.squares[np.array(groups)][..., None]
        for group in groups:
            if group not in self._blocks:
                is_run = group == tuple(range(group[0], group[-1] + 1))
                part = self.values[slice(group[0], group[-1] + 1) if is_run else list(group)]
                self._blocks[group] = part @ part.T
        return np.array([self._blocks[group] for group in groups])


class Search:
    """Forward selection and backward elimination for `responses`, of shape (responses, rows).

    The `forced` columns, which should include a constant, are always in. A candidate has to pass
    its test with the cluster-robust variance too (the first-order correction of Rao and Scott
    1981), so that outliers, uneven noise and dependent rows select nothing.
    """

    def __init__(
        self, regressors: Regressors, responses: np.ndarray, forced: Sequence[int]
    ) -> None:
        self._regressors, self._responses = regressors, responses
        self._forced = list(forced)
        self.chosen: list[Candidate] = []
        # By how much each one's chi-squared passed its test.
        self.margins: dict[Candidate, float] = {}
        self._cross = regressors.values @ responses.T
        self._refit()

    def _refit(self) -> None:
        wanted = [*self._forced, *(c for candidate in self.chosen for c in candidate.columns)]
        products = self._regressors.products(wanted := list(dict.fromkeys(wanted)))
        kept = independent(products[:, wanted], tolerance=COLLINEAR)
        self.columns, self._products = [wanted[k] for k in kept], products[kept]
        both = np.hstack([self._products, self._cross[self.columns]])
        solved = least_squares(self._products[:, self.columns], both)
        self._projections, slopes = np.split(solved, [len(self._cross)], axis=1)
        self._values = self._regressors.values[self.columns]
        self.residuals = self._responses - slopes.T @ self._values
        size = np.square(self._responses).sum()
        self._white = whitening(self.residuals @ self.residuals.T, NEGLIGIBLE * size)
        self._left = self._cross - self._products.T @ slopes

    def force(self, columns: Iterable[int]) -> None:
        self._forced += columns
        self._refit()

    def statistics(self, candidates: Sequence[Candidate]) -> tuple[np.ndarray, np.ndarray]:
        """The likelihood-ratio chi-squared of each candidate, and its degrees of freedom."""
        each, ranks = self._explained(candidates, self._left @ self._white)
        explained = each.sum(axis=1)
        n_responses = max(int(self._white.any(axis=0).sum()), 1)
        df = self._responses.shape[1] - len(self.columns) - (ranks + n_responses + 1) / 2
        unexplained = np.maximum(1 - explained / n_responses, NEGLIGIBLE)
        return -np.maximum(df, 0) * n_responses * np.log(unexplained), ranks * n_responses

    def could_enter(self, candidates: Sequence[Candidate], shares: Sequence[float]) -> np.ndarray:
        """For each response by itself, whether any candidate may pass at its share of the level."""
        sizes = np.maximum(np.linalg.norm(self.residuals, axis=1), NEGLIGIBLE)
        explained, ranks = self._explained(candidates, self._left / sizes)
        statistics = -self._responses.shape[1] * np.log(np.maximum(1 - explained, NEGLIGIBLE))
        levels = np.outer([candidate.level for candidate in candidates], shares)
        return (statistics > _needed(statistics, ranks[:, None], levels)).any(axis=0)

    def _explained(
        self, candidates: Sequence[Candidate], products: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The sum of squares that each candidate explains of each response, and its rank."""
        explained, ranks = np.zeros((len(candidates), products.shape[1])), np.zeros(len(candidates))
        for numbers, columns, inverses, own_ranks in self._inverted_by_size(candidates):
            own = products[columns]
            explained[numbers], ranks[numbers] = (inverses @ own * own).sum(axis=1), own_ranks
        return explained, ranks

    def _inverted_by_size(self, candidates: Sequence[Candidate]) -> Inverted:
        """This does not depend on the responses, so the next search often needs the same."""
        key = tuple(self.columns), tuple(candidate.columns for candidate in candidates)
        if self._regressors.latest[0] != key:
            by_size = defaultdict(list)
            for number, candidate in enumerate(candidates):
                by_size[len(candidate.columns)].append(number)
            inverted = []
            for numbers in by_size.values():
                groups = [candidates[number].columns for number in numbers]
                inverted.append((numbers, np.array(groups), *self._inverses(groups)))
            self._regressors.latest = key, inverted
        return self._regressors.latest[1]

    def _unexplained(self, groups: Sequence[tuple[int, ...]]) -> tuple[np.ndarray, np.ndarray]:
        """The Gram matrix of each group's residuals, over the group's size; and that size."""
        at, own = np.array(groups), self._regressors.blocks(groups)
        left = own - self._products.T[at] @ self._projections.T[at].mT
        size = np.maximum(np.einsum("gaa->g", own), NEGLIGIBLE)[:, None, None]
        return left / size, size

    def _inverses(self, groups: Sequence[tuple[int, ...]]) -> tuple[np.ndarray, np.ndarray]:
        """Their inverses and ranks. A ridge does for collinear columns, far quicker than `eigh`."""
        left, size = self._unexplained(groups)
        width = left.shape[-1]
        left += COLLINEAR * np.eye(width)
        inverses = 1 / left if width == 1 else np.linalg.inv(left)
        ranks = (width - COLLINEAR * np.einsum("gaa->g", inverses)).round().clip(0, width)
        return inverses / size * (ranks > 0)[:, None, None], ranks

    def design_effect(self, candidate: Candidate, enough: float = np.inf) -> float:
        """How many times the robust variance of a candidate's coefficients is the textbook one.

        The work stops once that is known to be `enough`.
        """
        values, own = self._regressors.values, list(candidate.columns)
        (left,), (size,) = self._unexplained([candidate.columns])
        white = whitening(left, COLLINEAR) / np.sqrt(size)
        basis = white.T @ (values[own] - self._projections[:, own].T @ self._values)
        errors = self._white.T @ self.residuals
        explained = errors @ basis.T @ basis
        leverage = np.einsum("cn,cn->n", basis, basis)
        errors = errors - explained
        # A row that the candidate fits by itself shows no error, so its whole residual counts.
        errors = errors + leverage * explained
        spread = np.square(errors).sum() / len(leverage) * leverage.sum()
        if self._regressors.units is None:
            robust = leverage @ np.square(errors).sum(axis=0)
        else:
            sums = (group_sums(basis * error, self._regressors.units) for error in errors)
            robust = sum(np.square(part).sum() for part in sums)
        effect = max(float(robust / spread) if spread > 0 else 1.0, self._regressors.least_effect)
        if self._regressors.are_clusters and (units := self._regressors.units) is not None:
            effect = max(effect, between_effect(basis, self._values, self.residuals[0], units))
        elif effect < enough and len(errors) == 1 and 1 < len(own) <= _MOST_STUDENTISED:
            # A few rows can rule one direction of many, which the robust score test allows for.
            scores = basis * (self._white.T @ self.residuals)
            total = scores.sum(axis=1)
            studentised = np.square(whitening(scores @ scores.T).T @ total).sum()
            effect = max(
                effect, float(len(leverage) * total @ total / max(studentised, NEGLIGIBLE))
            )
        return effect

    def forward(
        self, candidates: Iterable[Candidate], most: int = 50, share: float = 1.0
    ) -> list[Candidate]:
        """Add the candidate that best passes its test, at a `share` of its level, up to `most`
        times. Returns those added."""
        waiting = [candidate for candidate in candidates if candidate not in self.chosen]
        before, n_rows = len(self.chosen), self._responses.shape[1]
        effects: list[float] = []
        usual_effect = 1.0
        while waiting and len(self.chosen) < before + most:
            statistics, dof = self.statistics(waiting)
            levels = share * np.array([candidate.level for candidate in waiting])
            needed = _needed(statistics, dof, levels)
            n_columns = len(self.columns) + dof / len(self._responses)
            margins = np.where(n_columns * ROWS_A_COEFFICIENT <= n_rows, statistics - needed, 0)
            failed = set()
            for number in np.argsort(-margins)[: np.count_nonzero(margins > 0)]:
                failed.add(number)
                if (room := statistics[number] / needed[number]) < usual_effect:
                    continue
                effects.append(self.design_effect(waiting[number], room))
                if len(effects) >= _ENOUGH_EFFECTS:
                    usual_effect = sorted(effects)[len(effects) // 4]
                if (margin := statistics[number] / effects[-1] - needed[number]) > 0:
                    self.chosen.append(waiting[number])
                    self.margins[waiting[number]] = float(margin)
                    self._refit()
                    break
            else:
                break
            waiting = [candidate for n, candidate in enumerate(waiting) if n not in failed]
        return self.chosen[before:]

    def backward(self, candidates: Iterable[Candidate] | None = None, share: float = 1.0) -> None:
        """Drop those of the chosen `candidates` that would not enter given the rest, last first."""
        doubted = self.chosen if candidates is None else list(candidates)
        for candidate in [c for c in reversed(self.chosen) if c in doubted]:
            position = self.chosen.index(candidate)
            before = vars(self) | {"chosen": self.chosen.copy()}
            del self.chosen[position]
            self._refit()
            (statistic,), (dof,) = self.statistics([candidate])
            if statistic > chdtri(max(dof, 1), share * candidate.level):
                vars(self).update(before)


def _needed(statistics: np.ndarray, dof: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The chi-squared quantiles, or infinity where a statistic is plainly below its own."""
    # Quantiles are slow to compute, and most statistics are below this bound.
    near = statistics > np.maximum(dof - 1, 0) - 1.5 * np.log(np.maximum(levels, 1e-300)) - 1
    needed = np.full(statistics.shape, np.inf)
    needed[near] = chdtri(np.broadcast_to(np.maximum(dof, 1), near.shape)[near], levels[near])
    return needed
