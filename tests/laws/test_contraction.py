import numpy as np
import pytest

from pgmpy_infoflow import TooLargeError
from pgmpy_infoflow.laws.contraction import Contraction, contract


@pytest.mark.parametrize("most_states", [3, 9])
def test_random_sums_equal_einsum(most_states):
    rng = np.random.default_rng(0)
    for _ in range(100):
        sizes = rng.integers(1, most_states + 1, size=6)
        scopes = [rng.permutation(6)[: rng.integers(6)].tolist() for _ in range(rng.integers(1, 6))]
        factors = [(scope, rng.random(tuple(sizes[scope].tolist()))) for scope in scopes]
        keep = [name for name in dict.fromkeys(sum(scopes, [])) if rng.random() < 0.4][::-1]
        expected = np.einsum(*[part for scope, table in factors for part in (table, scope)], keep)
        np.testing.assert_allclose(contract(factors, keep), expected, rtol=1e-11, strict=True)
        scaled = Contraction(factors, keep).evaluate_scaled()
        np.testing.assert_allclose(scaled, expected / expected.max(), rtol=1e-11)


def test_a_kept_name_in_no_factor_has_length_one():
    assert contract([(["a"], np.array([1.0, 2.0]))], ["b", "a"]).tolist() == [[1, 2]]
    assert contract([], []) == 1


def test_thousands_of_names():
    step = np.array([[0.9999, 0.0001], [0.0002, 0.9998]])
    chain = [((number, number + 1), step) for number in range(3000)]
    np.testing.assert_allclose(contract(chain, [0, 3000]), np.linalg.matrix_power(step, 3000))


@pytest.mark.parametrize("n_names", [40, 250])
def test_too_large_a_sum_is_refused(n_names):
    clique = [((a, b), np.ones((2, 2))) for a in range(n_names) for b in range(a)]
    with pytest.raises(TooLargeError, match=r"needs .* GB and the limit is 2 GB"):
        contract(clique, [0])
