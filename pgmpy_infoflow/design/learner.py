"""Summarising the confounders by a scikit-learn estimator's cross-fitted predictions.

Adjusting for the predicted target and the predicted source is adjusting for all that the learner
can find in the confounders: double-score adjustment (Antonelli, Cefalu, Palmer and Agniel 2018),
cross-fitted as in Chernozhukov and colleagues (2018).
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import logit

from ..errors import InfoFlowError
from ..graphs.formula import Probability, Sum
from ..regression.terms import FEW_LEVELS
from ..variables import Group, Name, label, labels, without
from .design import Design
from .moments import Encoding
from .plan import Plan
from .sample import Column, Sample

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

# DoubleML's default: each fit sees four fifths of the rows.
_FOLDS = 5
# Predicted probabilities are kept this far from 0 and 1, so that their logits are finite.
_EDGE = 0.005


def with_learned_scores(plan: Plan, design: Design, learner: BaseEstimator) -> tuple[Plan, Design]:
    """The plan with its adjustment set replaced by the learner's scores."""
    query, sample = plan.query, design.data
    confounders = without(plan.strata, query.condition)
    if plan.tested is not None and not confounders:
        return plan, design
    if plan.tested is None or plan.regimes or not isinstance(sample, Sample):
        raise InfoFlowError("a learner needs back-door adjustment on observed rows in memory")
    groups = (
        np.arange(sample.n_rows) if sample.dependence.units is None else sample.dependence.units
    )
    folds = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % _FOLDS
    scores: dict[Name, Column] = {}
    for name in query.source:
        scores |= _predicted(learner, sample, name, plan.strata, folds, ())
    # A discrete source is an input too, and the target is predicted under each of its values.
    arms = tuple(
        n for n in query.source[:1] if 1 < len(sample.columns[n].states or ()) <= FEW_LEVELS
    )
    for name in query.target:
        scores |= _predicted(learner, sample, name, plan.strata, folds, arms)
    tested = Probability(query.target, query.source + query.condition + tuple(scores))
    estimand = f"{plan.estimand}\nwith {labels(confounders)} summarised by {type(learner).__name__}"
    target = Sum(tuple(scores), (Probability(tuple(scores)), tested))
    plan = replace(plan, target=target, tested=tested, estimand=estimand)
    columns = {
        name: c for name, c in {**sample.columns, **scores}.items() if name in plan.variables
    }
    return plan, replace(design, data=replace(sample, columns=columns))


def _predicted(
    learner: BaseEstimator, sample: Sample, name: Name, given: Group, folds: np.ndarray, arms: Group
) -> dict[Name, Column]:
    from sklearn.base import clone, is_classifier
    from sklearn.utils.validation import has_fit_parameter

    inputs = Sample({n: sample.columns[n] for n in given + arms})
    encoding, column = Encoding.of(inputs), sample.columns[name]
    variants = [inputs]
    for arm in arms:
        own = inputs.columns[arm]
        at = (replace(own, values=np.full_like(own.values, c)) for c in np.unique(own.values))
        variants = [Sample({**inputs.columns, arm: fixed}) for fixed in at]
    seen, *asked = (encoding.matrix(rows)[1:].T for rows in (inputs, *variants))
    is_chance = column.is_discrete and (len(column.states or ()) == 2 or not column.is_numeric)
    if is_classifier(learner) and not column.is_discrete:
        raise InfoFlowError(f"{label(name)} is continuous, so the learner must be a regressor")
    outcomes = [column.numbers]
    if is_chance or is_classifier(learner):
        is_chance, outcomes = True, [column.values == code for code in np.unique(column.values)[1:]]
    predictions = np.empty((len(outcomes), len(asked), sample.n_rows))
    for outcome, predicted in zip(outcomes, predictions, strict=True):
        for fold in np.unique(folds):
            held, model = folds == fold, clone(learner)
            is_weighted = sample.weights is not None and has_fit_parameter(model, "sample_weight")
            options = {"sample_weight": sample.weights[~held]} if is_weighted else {}  # type: ignore[index]
            model.fit(seen[~held], outcome[~held].astype(float), **options)
            for own_predicted, rows in zip(predicted, asked, strict=True):
                own_predicted[held] = (
                    model.predict_proba(rows[held])[:, -1]
                    if is_classifier(model)
                    else model.predict(rows[held])
                )
    scores = predictions.reshape(-1, sample.n_rows)
    scores = logit(np.clip(scores, _EDGE, 1 - _EDGE)) if is_chance else scores
    return {f"predicted {label(name)} {n + 1}": Column(score) for n, score in enumerate(scores)}
