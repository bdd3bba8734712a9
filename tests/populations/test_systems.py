import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import integrate, signal, stats

from tipwatch import abm
from tipwatch.abm.populations import ideal_predictions
from tipwatch.core.errors import InputError

simulate = abm.simulate_populations


def period(series):
    return np.diff(series.index[signal.find_peaks(series)[0]]).mean()


def reference(slope, table):
    span = table.index[[0, -1]]
    return integrate.solve_ivp(slope, span, table.iloc[0], "DOP853", table.index, rtol=1e-12, atol=1e-14).y.T


def test_predator_prey_has_its_cycle():
    table = simulate("predator_prey", duration=1000, dt=0.01)
    assert period(table["prey"].loc[400:]) == pytest.approx(14.479, abs=0.001)


@pytest.mark.parametrize(("epsilon", "growth"), [(0.1179, 1), (0.1182, -1)])
def test_the_hopf_point_is_at_0_118034(epsilon, growth):
    predator = max(np.roots([1, epsilon - 1, epsilon / 2]))
    start = (1 + 0.5 / predator, predator + 1e-4)
    prey = simulate("predator_prey", epsilon=epsilon, start=start, duration=2000)["prey"]
    assert np.sign(np.ptp(prey.loc[1900:]) - np.ptp(prey.loc[:100])) == growth


@pytest.mark.parametrize(
    ("epsilon", "start", "survives"),
    [(0.2679, (2.36, 0.37), True), (0.2681, (2.36, 0.37), False), (0.104, (1, 1), True), (0.1, (1, 1), False)],
)
def test_the_predator_dies_past_the_fold_and_below_0_102(epsilon, start, survives):
    table = simulate("predator_prey", epsilon=epsilon, start=start, duration=5000, dt=10)
    assert (table["predator"].iloc[-1] > 1e-3) == survives


def test_two_predators_match_their_closed_form_and_cycle():
    table = simulate("one_prey_two_predators", dt=0.002)
    np.testing.assert_allclose(table["predator1"] / table["predator2"], np.exp(-0.2 * table.index), rtol=1e-9)
    late = table.loc[200:]
    peaks = signal.find_peaks(late["predator2"])[0]
    assert period(late["predator2"]) == pytest.approx(5.27, abs=0.005)
    assert late["predator2"].max() == pytest.approx(6.498, abs=0.001)
    np.testing.assert_allclose(late.iloc[peaks[0] : peaks[-1]].mean(), [0.29, 0, 1], atol=1e-4)


def test_chaotic_competition_follows_the_published_equations():
    r = np.array([1, 0.72, 1.53, 1.27])
    a = np.array([(1, 1.09, 1.52, 0), (0, 1, 0.44, 1.36), (2.33, 0, 1, 0.47), (1.21, 0.51, 0.35, 1)])
    table = simulate("chaotic_competition", duration=100, dt=5)
    np.testing.assert_allclose(table, reference(lambda t, x: r * x * (1 - a @ x), table), rtol=1e-7)


def test_two_drifting_parameters_that_multiply_each_other():
    def slope(t, x):
        u, v1, v2 = x
        return u * (1 - v1 - v2), -(10 - 0.4 * t) * v1 * (0.31 - 0.01 * t - u), -10 * v2 * (0.29 - u)

    table = simulate("one_prey_two_predators", duration=10, drift={"gamma1": (10, 6), "alpha": (0.31, 0.21)})
    np.testing.assert_allclose(table, reference(slope, table), rtol=1e-7)


@given(arrays(float, 3, elements=st.floats(-2, 2)), arrays(float, (3, 3), elements=st.floats(-2, 0)))
def test_own_systems_match_scipy_and_stay_positive(rates, interactions):
    table = simulate(rates=rates, interactions=interactions, duration=3, dt=0.5)
    np.testing.assert_allclose(table, reference(lambda t, x: x * (rates + interactions @ x), table), 1e-7, 1e-11)
    assert (simulate(rates=rates, interactions=interactions, duration=3, noise=2, rng=1) > 0).all(axis=None)


def test_noise_follows_the_exact_path_of_the_stochastic_logistic_equation():
    shared = {"rates": [1.0], "start": 0.2, "noise": 0.5, "duration": 5, "dt": 0.001, "rng": 3}
    # Without crowding the same seed gives 0.2·exp((r − σ²/2)t + σW), from which the solution is built.
    free = simulate(interactions=[[0]], **shared)["x1"]
    exact = free / (1 + integrate.cumulative_trapezoid(free, free.index, initial=0))
    np.testing.assert_allclose(simulate(interactions=[[-1]], **shared)["x1"], exact, rtol=2e-3)


def test_noise_is_ito_and_independent_between_species():
    table = simulate(rates=[1, 1], interactions=-np.eye(2), noise=[0.8, 0.3], duration=30_000, dt=10, rng=1)[1:]
    for column, sigma in zip(table, (0.8, 0.3), strict=True):
        assert stats.kstest(table[column], stats.gamma(2 / sigma**2 - 1, scale=sigma**2 / 2).cdf).pvalue > 1e-4
    stratonovich = stats.gamma(2 / 0.64, scale=0.32)
    assert stats.kstest(table["x1"], stratonovich.cdf).pvalue < 1e-20
    assert abs(table.corr().iloc[0, 1]) < 0.08


def test_a_recorded_seed_repeats_the_run():
    first = simulate("predator_prey", noise=0.1, duration=20)
    assert first.equals(simulate("predator_prey", noise=0.1, duration=20, rng=first.attrs["seed"]))
    assert not first.equals(simulate("predator_prey", noise=0.1, duration=20))


def test_an_absent_species_stays_absent():
    table = simulate("predator_prey", start={"predator": 0, "prey": 1}, duration=50)
    assert (table["predator"] == 0).all()
    assert table["prey"].iloc[-1] == pytest.approx(1 / 0.11)


def test_labelled_inputs_are_matched_by_name():
    matrix = pd.DataFrame({"hare": {"lynx": 0.5, "hare": -0.1}, "lynx": {"lynx": 0, "hare": -1}})
    labelled = simulate(rates={"lynx": -0.5, "hare": 1}, interactions=matrix, duration=5)
    plain = simulate(rates=[1, -0.5], interactions=[[-0.1, -1], [0.5, 0]], names=["hare", "lynx"], duration=5)
    pd.testing.assert_frame_equal(labelled, plain)
    pd.testing.assert_frame_equal(
        simulate(
            rates={"lynx": -0.5, "hare": 1}, interactions=[[-0.1, -1], [0.5, 0]], names=["hare", "lynx"], duration=5
        ),
        plain,
    )


def test_drifting_towards_the_hopf_point_raises_the_variance():
    prey = simulate("predator_prey", drift={"epsilon": (0.18, 0.118)}, duration=8000, dt=1, noise=0.005, rng=1)["prey"]
    assert prey.diff().loc[7000:].var() > 2 * prey.diff().loc[200:1200].var()


def test_ideal_predictions_leave_only_the_noise_and_notice_edits():
    table = simulate("one_prey_two_predators", noise=0.1, duration=200, rng=1)
    later = table.iloc[1000:]
    errors = np.log(later / ideal_predictions(later))
    np.testing.assert_allclose(errors.std(), 0.1 * np.sqrt(0.1), rtol=0.1)
    for changed in (later * 2, later[::2], later.reset_index(drop=True), simulate("predator_prey", duration=5)):
        assert ideal_predictions(changed) is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rates": [1], "interactions": [[1]]}, "failed at time 0.6931.*without bound"),
        ({"rates": [1e9], "interactions": [[-1]]}, "too fast"),
        ({}, "Name a system"),
        ({"system": "predator-prey"}, "Did you mean 'predator_prey'"),
        ({"system": "predator_prey", "epsilom": 0.1}, "Did you mean 'epsilon'"),
        ({"system": "predator_prey", "start": [1, -1]}, "at least 0"),
        ({"system": "predator_prey", "noise": [1, 1, 1]}, "each of 2 species"),
        ({"system": "predator_prey", "dt": 0}, "dt above 0"),
        ({"system": "predator_prey", "duration": 1e14}, "memory"),
        ({"system": "predator_prey", "drift": {"epsilon": 0.1}}, "as a pair"),
        ({"system": "predator_prey", "n": 1, "drift": {"n": (1, 2)}}, "both fixed and drifting"),
        ({"rates": [1, 1], "interactions": [[1, 2]]}, "2 × 2"),
        ({"rates": [np.nan], "interactions": [[1]]}, "finite"),
    ],
)
def test_failures_name_their_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        simulate(**arguments)
