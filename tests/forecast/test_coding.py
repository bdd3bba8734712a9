import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tipwatch.ml.forecast.coding import Coding


@given(arrays(float, (12, 3), elements=st.floats(0.01, 100)), st.sampled_from([0, 50]), st.booleans())
def test_a_tables_own_changes_rebuild_it(values, shift, densities):
    values = values - shift
    coding = Coding.learn(values, densities=densities)
    np.testing.assert_allclose(coding.advance(values[0], coding.changes(values)), values[1:], atol=1e-7)


@given(arrays(float, (20, 2), elements=st.floats(-50, 50)))
def test_no_change_makes_a_density_or_a_count_negative(changes):
    values = np.array([[0.5, 3], [1.5, 0], [0.2, 7]])
    assert (Coding.learn(values, densities=True).advance(values[-1], changes) >= 0).all()
