import numpy as np
import pytest
from scipy import sparse

from generated import long_tail
from landmarkxc.features.matrix import as_rows, fit_scaling


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_table_has_its_numbers_standardised_and_its_flags_left_sparse(form):
    rng = np.random.default_rng(0)
    numbers = rng.normal([2000, 0.01], [10, 0.001], (300, 2))
    flags = rng.integers(40, size=(300, 1)) == np.arange(40)
    rows = fit_scaling(as_rows(form(np.hstack([numbers, flags]))), 1)[1].to_scipy().toarray()
    standard = (numbers - numbers.mean(axis=0)) / numbers.std(axis=0)
    np.testing.assert_allclose(rows, np.hstack([standard, flags]) / 3**0.5, atol=1e-5)


def test_word_counts_and_flags_alone_are_no_table():
    counts = long_tail()[0]
    for X in (counts, counts.sign()):
        scaling = fit_scaling(as_rows(X), 1)[0]
        assert scaling.unit_rows
        assert not len(scaling.centres)


def test_normal_values_are_not_evened_out_and_heavy_tails_are():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(200, 1000)) * (rng.random((200, 1000)) < 0.1)
    assert fit_scaling(as_rows(values), 1)[0].power == 1
    assert fit_scaling(as_rows(values**3), 1)[0].power < 1
