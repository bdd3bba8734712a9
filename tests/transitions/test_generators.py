import numpy as np
import pytest
from scipy import linalg, stats

from tipwatch.ml import saving
from tipwatch.ml.transitions import BASE_RATE, network, systems
from tipwatch.ml.transitions import polynomials as cubic
from tipwatch.ml.transitions.polynomials import ONE, XX, XXY, System, X, Y
from tipwatch.ml.transitions.rebuild import FINGERPRINTED, SEED, SERIES, fingerprint, rebuild
from tipwatch.ml.transitions.training_set import APPROACHING, FAMILIES, example, training_set


def system(start, drift, is_map=False):
    tables = np.zeros((2, 2, 10))
    for table, entries in zip(tables, (start, drift), strict=True):
        for place, value in entries.items():
            table[place] = value
    return System(*tables, is_map)


STABLE = {(0, X): -1, (0, XX): 1, (1, Y): -2}
# The Brusselator about its equilibrium (1, 1) at b = 1; b rises to 3, and the Hopf point is b = 2.
BRUSSELATOR = {(0, Y): 1, (0, XX): 1, (0, cubic.XY): 2, (0, XXY): 1}
BRUSSELATOR |= {(1, term): -value for (_, term), value in BRUSSELATOR.items()} | {(1, X): -1}


@pytest.mark.parametrize(
    ("known", "position", "kind"),
    [
        (system(STABLE, {(0, ONE): 0.4}), 0.625, cubic.FOLD),
        (system(STABLE, {(0, X): 1.5}), 2 / 3, cubic.TRANSCRITICAL),
        (system(BRUSSELATOR, {(0, ONE): -2, (0, X): -2, (1, ONE): 2, (1, X): 2}), 0.5, cubic.HOPF),
        # x → -u·1.2 + x² doubles its period where the constant reaches -3/4, and x → u + x² folds at 1/4.
        (system({(0, XX): 1}, {(0, ONE): -1.2}, True), 0.625, cubic.PERIOD_DOUBLING),
        (system({(0, XX): 1}, {(0, ONE): 1}, True), 0.25, cubic.FOLD),
        (system(STABLE, {(0, ONE): -0.4}), 1, cubic.NO_TRANSITION),
        (system({(0, X): 1, (1, Y): -1}, {}), 0, cubic.LOST),
    ],
)
def test_known_bifurcations_are_found_and_named(known, position, kind):
    assert cubic.boundary(known) == (pytest.approx(position, abs=1e-5), kind)


def test_a_noisy_flow_has_the_covariance_that_lyapunov_gives():
    linear, dt, samples = system({(0, X): -1, (0, Y): 2, (1, X): -1, (1, Y): -0.5}, {}), 0.02, 50_000
    mixing, shocks = np.array([[1, 0], [0.5, 2]]), np.random.default_rng(0).standard_normal((samples, 20, 2))
    states = cubic.run(linear, np.zeros(samples), (0.0, 0.0), dt, cubic.Forcing(mixing * dt**0.5, 0.0, 0.0), shocks)
    expected = linalg.solve_continuous_lyapunov(linear.start[:, [X, Y]], -mixing @ mixing.T)
    np.testing.assert_allclose(np.cov(states.T), expected, rtol=0.08)


@pytest.mark.parametrize("draw", [systems.normal_form, systems.random_system])
def test_approaching_records_grow_noisier_and_steady_ones_do_not(draw):
    def growing(family):
        rng = np.random.default_rng(0)
        thirds = [np.split(family(rng, 900, draw=draw)[0], 3) for _ in range(150)]
        return np.mean(
            [stats.iqr(last[8:] - last[1:-7]) > stats.iqr(first[8:] - first[1:-7]) for first, _, last in thirds]
        )

    assert growing(systems.approaching) > 0.7
    assert 0.35 < growing(systems.steady) < 0.65


def test_neither_length_nor_gaps_reveal_the_label():
    examples = [example(5, index) for index in range(2500)]
    coming = np.array([each.kind != cubic.NO_TRANSITION for each in examples])
    assert all((each.family in APPROACHING) == label for each, label in zip(examples, coming, strict=True))
    for clue in (len, lambda values: np.isnan(values).mean()):
        clues = np.array([clue(each.values) for each in examples])
        assert stats.ks_2samp(clues[coming], clues[~coming], method="asymp").pvalue > 0.001
    assert coming.mean() == pytest.approx(BASE_RATE, abs=0.03)


def test_the_stated_base_rate_is_that_of_the_mix():
    approaching, everything = (sum(percent for _, percent in mix.values()) for mix in (APPROACHING, FAMILIES))
    assert (approaching, everything) == pytest.approx((100 * BASE_RATE, 100))


def test_the_shipped_weights_are_small_and_come_from_this_code():
    saved = saving.read(network.WEIGHTS)
    assert network.WEIGHTS.stat().st_size < 2_000_000
    assert (saved.seed, saved.parameters) == (SEED, {"series": SERIES})
    today = fingerprint(training_set(FINGERPRINTED, seed=SEED, workers=1)[0])
    changed = np.flatnonzero(~np.isclose(today, saved.fitted["fingerprint"], rtol=1e-3))
    # A few may differ on another processor, where a last digit decides a rounding.
    assert len(changed) <= 2, f"rebuild the weights: {[example(SEED, index).family for index in changed]} changed"


@pytest.mark.slow
def test_a_rebuild_depends_on_its_seed_alone(tmp_path):
    def weights(name, seed):
        rebuild(tmp_path / name, series=300, rng=seed, workers=1)
        return saving.read(tmp_path / name).model.get_weights()[-2]

    first = weights("first.keras", 3)
    np.testing.assert_array_equal(weights("again.keras", 3), first)
    assert not np.allclose(weights("other.keras", 4), first)
