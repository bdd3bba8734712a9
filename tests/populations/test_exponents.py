import numpy as np
import pandas as pd
import pytest

from tipwatch import abm
from tipwatch.abm.populations import lyapunov_exponents, series_lyapunov_exponent
from tipwatch.core.errors import InputError


def test_the_chaotic_exponent_is_the_published_one():
    largest = lyapunov_exponents("chaotic_competition").iloc[0]
    assert largest["exponent"] == pytest.approx(0.0203, rel=0.05)
    assert 0 < largest["standard_error"] < 0.0005


def test_the_cycle_has_exponents_0_and_minus_0_0413():
    exponents = lyapunov_exponents("predator_prey", count=2, duration=20_000)["exponent"]
    np.testing.assert_allclose(exponents, [0, -0.0413], atol=3e-4)


def test_a_dying_species_and_an_absent_one():
    system = {"interactions": -np.eye(2), "duration": 500}
    np.testing.assert_allclose(lyapunov_exponents(rates=[1, -0.3], count=2, **system)["exponent"], [-0.3, -1], 0.01)
    assert lyapunov_exponents(rates=[1, 2], start=[1, 0], **system)["exponent"][0] == pytest.approx(-1, rel=1e-3)


def test_the_noisy_logistic_equation_has_exponent_half_the_variance_minus_the_rate():
    found = lyapunov_exponents(rates=[1], interactions=[[-1]], noise=0.6, duration=10_000)
    assert found["exponent"][0] == pytest.approx(0.6**2 / 2 - 1, abs=0.03)


def test_a_series_of_the_logistic_map_gives_log_2_per_unit_of_its_index():
    values = [0.3]
    for _ in range(3000):
        values.append(4 * values[-1] * (1 - values[-1]))
    series = pd.Series(values, index=np.arange(3001) * 0.5)
    assert series_lyapunov_exponent(series, dimension=1, span=(0, 5)).exponent == pytest.approx(2 * np.log(2), rel=0.03)


def test_a_long_chaotic_series_comes_within_a_third_and_a_sine_gives_0():
    table = abm.simulate_populations("chaotic_competition", duration=20_000, dt=1)
    assert series_lyapunov_exponent(table).exponent == pytest.approx(0.0203, rel=0.35)
    assert series_lyapunov_exponent(np.sin(np.arange(5000) * 0.21)).exponent == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize(("series", "message"), [(np.ones(500), "constant"), (np.arange(50.0), "give at least")])
def test_hopeless_series_are_refused(series, message):
    with pytest.raises(InputError, match=message):
        series_lyapunov_exponent(series)
