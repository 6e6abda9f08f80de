"""The confidence interval of a smooth, signed statistic, such as a difference of means."""

from __future__ import annotations

import numpy as np
from scipy.special import stdtrit

from ..estimators.fit import Replicates
from ..queries import LEVEL
from .information import SamplingError


def margins(replicates: Replicates[np.ndarray]) -> np.ndarray:
    """Half the width of Student's interval, for each entry of a vector of statistics."""
    changes = [(values - replicates.centre, scheme) for values, scheme in replicates.batches]
    slow = [scheme.slow_errors(change) for change, scheme in changes]
    errors, dof = np.concatenate([terms for terms, _ in slow]).T, slow[0][1]
    noise = SamplingError.of_errors(errors[..., None], errors, np.ones(1), dof, dof).noise
    return stdtrit(noise.variance_dof, 1 - LEVEL / 2) * np.sqrt(np.square(errors).sum(axis=1))
