import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tipwatch.ml.forecast.methods.closed_loop import closed_loop
from tipwatch.ml.forecast.scaling import Scaling, logs_predict_better


@given(arrays(float, (12, 3), elements=st.floats(0.01, 100)), st.sampled_from([0, 50]), st.booleans())
def test_a_tables_own_changes_rebuild_it(values, shift, logged):
    values = values - shift
    scaling = Scaling.learn(values, logged=logged)
    np.testing.assert_allclose(scaling.advance(values[:-1], scaling.changes(values)), values[1:], atol=1e-7)


@given(arrays(float, (1, 20, 2), elements=st.floats(-50, 50)))
def test_no_shock_takes_a_path_past_its_bounds(shocks):
    values = np.array([[0.5, 3], [1.5, 0], [0.2, 7]])
    scaling = Scaling.learn(values, logged=True, floored=True, upper=10)
    paths = closed_loop(lambda levels, _: 0 * levels[:, -1], scaling, values[None], 20, shocks)
    assert ((paths >= 0) & (paths <= 10)).all()


@pytest.mark.parametrize("seed", range(3))
def test_logs_are_taken_of_growth_and_not_of_a_line(seed):
    times, noise = np.arange(200), np.random.default_rng(seed).normal(size=200)
    values = np.column_stack([np.exp((0.02 + 0.03 * noise).cumsum()), 20 + times + 3 * noise, 20.5 + times])
    assert logs_predict_better(values).tolist() == [True, False, False]
