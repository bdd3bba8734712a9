import pytest

from tipwatch import abm, ml

NETWORK = abm.BarabasiAlbert(n=30)


@pytest.fixture(scope="session")
def training_runs():
    return abm.simulate_invasions(NETWORK, runs=1500, window=60, rng=1)


@pytest.fixture(scope="session")
def fresh_runs():
    return abm.simulate_invasions(NETWORK, runs=1500, window=60, rng=2)


@pytest.fixture(scope="session")
def default_classifier(training_runs):
    return ml.Classifier(rng=1).fit(training_runs)


@pytest.fixture(scope="session")
def evaluation(default_classifier, fresh_runs):
    return ml.evaluate(default_classifier, fresh_runs)


@pytest.fixture(scope="session")
def as_table():
    """An ensemble's counts in long form, as a user's file would hold them."""

    def convert(runs):
        return runs["counts"].to_dataset("feature").to_dataframe().reset_index()

    return convert
