import networkx as nx
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tipwatch import abm
from tipwatch.visualization.app import charts, risk
from tipwatch.visualization.app.uploads import Upload


def live_risk(model):
    source = abm.networks.as_source(model.grid.G)
    *_, found = risk.sharpening_risk(source, risk.dynamics_of(model), model.defects, model.steps, 1)
    return found


def test_the_live_risk_is_the_models_own_under_a_schedule():
    selection = abm.Schedule({0: 0, 30: 0.9})
    model = abm.InvasionModel(abm.Lattice(n=25), selection=selection, rule="fermi", defector_fraction=0.08, rng=3)
    while model.steps < 30:
        model.step()
    model.agent_at(0).strategy = "D"
    found, own = live_risk(model), model.collapse_risk(continuations=4000)
    assert abs(found.estimate.value - own.value) < 2 * (found.estimate.high - found.estimate.low)


def test_coexisting_strategies_are_counted_as_undecided():
    model = abm.InvasionModel(nx.complete_graph(60), game=abm.Game(R=0, S=1, T=1, P=0), selection=1, rng=1)
    found = next(
        risk.sharpening_risk(abm.networks.as_source(model.grid.G), risk.dynamics_of(model), model.defects, 0, 1)
    )
    assert found.undecided > 0.9 * found.continuations


def test_neutral_vulnerability_is_the_share_of_link_ends():
    graph = nx.lollipop_graph(5, 3)
    source, dynamics = abm.networks.as_source(graph), risk.dynamics_of(abm.InvasionModel(selection=0))
    *_, (chances, _) = filter(None, risk.sharpening_vulnerability(source, dynamics, 1))
    degrees = np.array([degree for _, degree in graph.degree])
    np.testing.assert_allclose(chances, degrees / degrees.sum(), atol=0.04)


@given(st.integers(1, 30_000), st.integers(0, 10**6))
def test_a_thinned_line_keeps_its_ends_and_extremes(length, seed):
    values = np.random.default_rng(seed).standard_cauchy(length)
    x, y = charts.extremes(np.arange(length), values)
    assert len(x) <= 1002
    assert {0, length - 1, values.argmin(), values.argmax()} <= set(x)
    np.testing.assert_array_equal(y, values[x])


def test_an_upload_stays_in_its_own_folder_and_goes_with_it():
    upload = Upload("..\\../data.csv")
    upload.append(b"1")
    path = upload.path
    assert (path.name, path.parent.name[:9], path.read_text()) == ("data.csv", "tipwatch-", "1")
    del upload
    assert not path.parent.exists()
