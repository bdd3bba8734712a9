import re

import networkx as nx
import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from tipwatch import abm
from tipwatch.core import intervals
from tipwatch.visualization.app import charts
from tipwatch.visualization.app.data.uploads import Upload
from tipwatch.visualization.app.invasion import risk
from tipwatch.visualization.app.invasion.views import risk_in_words
from tipwatch.visualization.app.invasion.vulnerability import sharpening_vulnerability
from tipwatch.visualization.app.recording import Recorded


def live_risk(model):
    *_, found = risk.sharpening_risk(model.snapshot(), model.steps, 1)
    return found


def test_the_live_risk_is_the_models_own_under_a_schedule():
    selection = abm.Schedule({0: 0, 30: 0.9})
    model = abm.InvasionModel(abm.Lattice(n=25), selection=selection, rule="fermi", defector_fraction=0.08, rng=3)
    while model.steps < 30:
        model.step()
    model.agent_at(0).strategy = "D"
    found, own = live_risk(model), model.collapse_risk(continuations=4000)
    assert abs(found.estimate.value - own.value) < 2 * (found.estimate.high - found.estimate.low)


def test_the_live_risk_keeps_a_schedules_time_when_a_step_is_several_updates():
    class Generations(abm.InvasionModel):
        def step(self):
            for _ in range(20_000):
                self._advance()

    # Cooperation pays only during the first generation, in which mutation keeps both strategies alive.
    games = abm.Schedule({0: abm.Game(R=9, S=9, T=0, P=0), 20_000: abm.Game(R=0, S=0, T=9, P=9)})
    model = Generations(abm.Lattice(n=25), game=games, rule="fermi", selection=1, mutation=0.5, rng=1)
    model.step()
    assert live_risk(model).estimate.value > 0.9


@given(st.integers(1, 4000), st.sampled_from([0, 0.001, 0.5, 0.999, 1]))
def test_an_estimated_risk_never_reads_as_certain(continuations, share):
    estimate = intervals.proportion(round(share * continuations), continuations)
    heading, _ = risk_in_words(risk.Risk(0, estimate, continuations))
    low, high = map(int, re.search(r"(\d+)% to (\d+)%", heading).groups())
    assert low <= 100 * estimate.low + 1e-9 < 100 * estimate.high <= high + 1e-9
    assert not re.search(r": (0|100)%(?! to)", heading)


def test_a_long_history_keeps_its_early_part():
    history = []
    for update in range(20_000):
        history = [*charts.thinned(history), risk.Risk(update, None, 1)]
        assert len(history) <= charts.MOST_POINTS
    assert np.diff([0, *(found.update for found in history), 20_000]).max() < 200


def test_coexisting_strategies_are_counted_as_undecided():
    model = abm.InvasionModel(nx.complete_graph(60), game=abm.Game(R=0, S=1, T=1, P=0), selection=1, rng=1)
    found = next(risk.sharpening_risk(model.snapshot(), 0, 1))
    assert found.undecided > 0.9 * found.continuations


def test_neutral_vulnerability_is_the_share_of_link_ends():
    graph = nx.lollipop_graph(5, 3)
    model = abm.InvasionModel(graph, selection=0, rng=1)
    *_, found = filter(None, sharpening_vulnerability(Recorded(model, "model"), model.snapshot()))
    degrees = np.array([degree for _, degree in graph.degree])
    np.testing.assert_allclose(found.chances, degrees / degrees.sum(), atol=0.04)


def test_a_large_graphs_vulnerability_is_repeated_by_its_code_while_it_grows():
    model = abm.InvasionModel(abm.SmallWorld(n=500), game=abm.Game(R=1, S=1, T=0.9, P=0.9), selection=0.5, rng=1)
    found = next(filter(None, sharpening_vulnerability(Recorded(model, "model"), model.snapshot())))
    exec(found.code(), names := {"model": model})
    pd.testing.assert_frame_equal(found.table(), names["table"])
    assert np.isnan(found.chances).sum() == 500 - len(found.table())


@given(st.integers(1, 30_000), st.integers(0, 10**6))
def test_a_thinned_line_keeps_its_ends_and_extremes(length, seed):
    values = np.random.default_rng(seed).standard_cauchy(length)
    x, y = charts.extremes(np.arange(length), values)
    assert len(x) <= 1002
    assert {0, length - 1, values.argmin(), values.argmax()} <= set(x)
    np.testing.assert_array_equal(y, values[x])


def test_an_upload_stays_in_its_own_folder_and_goes_with_it():
    upload = Upload("..\\../data.csv", 1)
    upload.append(b"1")
    path = upload.path
    assert (path.name, path.parent.name[:9], path.read_text()) == ("data.csv", "tipwatch-", "1")
    del upload
    assert not path.parent.exists()
