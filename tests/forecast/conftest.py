import pytest

from tipwatch import abm, ml


@pytest.fixture(scope="session")
def cycle():
    table = abm.simulate_populations("one_prey_two_predators", duration=300)
    return ml.Forecaster("hdn_lv", epochs=10, rng=1).fit(table.iloc[:2000]), table


@pytest.fixture(scope="session")
def noisy():
    table = abm.simulate_populations(rates=[1, 2], interactions=[[-1, -0.3], [0, -1]], noise=0.1, duration=500, rng=1)
    return ml.Forecaster("gru", window=3, width=8, epochs=3, rng=1).fit(table.iloc[:2000]), table
