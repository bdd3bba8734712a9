"""Signals from the agents of Mesa's own examples, and patches."""

import mesa
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from mesa.examples import PdGrid, Schelling, VirusOnNetwork, WolfSheep
from mesa.examples.advanced.wolf_sheep.agents import Sheep
from mesa.examples.advanced.wolf_sheep.model import WolfSheepScenario
from mesa.space import MultiGrid
from numpy.testing import assert_allclose
from scipy import ndimage

from tipwatch import ews
from tipwatch.core.errors import InputError
from tipwatch.ews.multivariate import patch_sizes


def collected(model, steps, **reporters):
    collector = mesa.DataCollector(agent_reporters=reporters)
    for _ in range(steps):
        model.step()
        collector.collect(model)
    return collector.get_agent_vars_dataframe()


def moran_now(model, value):
    """Straight from the definition, on the model's present cells."""
    values = {cell: sum(map(value, cell.agents)) for cell in model.grid}
    mean = np.mean(list(values.values()))
    pairs = [(values[cell] - mean) * (values[other] - mean) for cell in model.grid for other in cell.neighborhood]
    return np.mean(pairs) / np.var(list(values.values()))


def test_agents_that_fill_a_grid_need_no_places():
    model = PdGrid(8, 8, payoffs={("C", "C"): 1, ("C", "D"): 0, ("D", "C"): 1.2, ("D", "D"): 0}, rng=3)
    model.agents.shuffle_do(lambda agent: setattr(agent, "score", agent.random.random()))
    agents = collected(model, 40, score="score", move="move")
    result = ews.analyze_spatial(agents, graph=model, column="score", surrogates=0)
    assert result.indicators["moran"].iloc[-1] == pytest.approx(moran_now(model, lambda agent: agent.score))
    assert ews.analyze_together(agents, column="score", surrogates=0).tau.notna().all()


def test_one_of_three_states_on_a_network():
    model = VirusOnNetwork(60, 6, 20, virus_spread_chance=0.08, recovery_chance=0.5, gain_resistance_chance=0.02, rng=1)
    agents = collected(model, 40, state="state")
    with pytest.raises(InputError, match="state=; choose from 'INFECTED', 'RESISTANT', 'SUSCEPTIBLE'"):
        ews.analyze_spatial(agents, graph=model)
    result = ews.analyze_spatial(agents, graph=model, state="INFECTED", surrogates=39, rng=1)
    expected = moran_now(model, lambda agent: agent.state.name == "INFECTED")
    assert result.indicators["moran"].iloc[-1] == pytest.approx(expected)
    assert result.p_value.notna().all()
    assert ews.analyze_together(agents, state=model.agents[0].state, surrogates=0).tau.notna().all()


def test_agents_that_move_are_born_and_die():
    model = WolfSheep(WolfSheepScenario(width=10, height=10, initial_sheep=40, initial_wolves=2, rng=1))
    energy = lambda agent: agent.energy if isinstance(agent, Sheep) else None  # noqa: E731
    agents = collected(model, 45, energy=energy, cell=lambda agent: agent.cell.coordinate)
    result = ews.analyze_spatial(agents, graph=model, surrogates=39, rng=1)
    assert result.indicators["moran"].iloc[-1] == pytest.approx(moran_now(model, lambda agent: energy(agent) or 0))
    assert "sum of energy" in result.notes[0]
    assert_allclose(result.series.sum(axis=1), agents["energy"].groupby("Step").sum())
    assert ews.analyze_spatial(agents[["cell"]], graph=model, surrogates=0).series.iloc[-1].sum() == len(model.agents)
    assert ews.analyze_together(agents, surrogates=39, rng=1).series.shape == (45, 100)
    with pytest.raises(InputError, match="move or die"):
        ews.analyze_spatial(agents[["energy"]], graph=model)


def test_where_movers_are_now_is_not_taken_for_where_they_were():
    model = Schelling()
    with pytest.raises(InputError, match="move or die"):
        ews.analyze_spatial(collected(model, 2, kind="type"), graph=model)


def test_without_places_those_who_last_are_used():
    wide = pd.DataFrame(np.random.default_rng(1).normal(size=(80, 4))).rename_axis(index="Step", columns="AgentID")
    agents = wide.stack().drop([(step, 3) for step in range(50)])
    result = ews.analyze_together(agents, surrogates=0)
    assert_allclose(result.indicators, ews.analyze_together(wide[[0, 1, 2]], surrogates=0).indicators)
    assert "3 of 4 agents" in result.notes[0]


def test_an_older_grid_and_columns_of_x_and_y():
    counts = np.random.default_rng(1).poisson(1, (30, 4, 5))
    rows = [(time, x, y) for (time, x, y), count in np.ndenumerate(counts) for _ in range(count)]
    agents = pd.DataFrame(rows, columns=["Step", "x", "y"]).rename_axis("AgentID").set_index("Step", append=True)
    found = ews.analyze_spatial(agents, graph=MultiGrid(4, 5, torus=False), surrogates=0)
    assert_allclose(found.indicators, ews.analyze_spatial(counts, surrogates=0).indicators)


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, min_side=2, max_side=9)))
def test_patch_sizes_equal_scipys(grid):
    assert patch_sizes(grid).tolist() == sorted(np.bincount(ndimage.label(grid)[0].ravel())[1:], reverse=True)


def test_patches_wrap_and_follow_a_graph():
    grid = [[1, 0, 1], [0, 0, 0], [1, 0, 0]]
    assert patch_sizes(grid, periodic=True).tolist() == [3]
    assert patch_sizes({2: 1, 0: 1, 1: 0, 3: 1}, graph=nx.path_graph(4)).tolist() == [2, 1]
    with pytest.raises(InputError, match="True and False"):
        patch_sizes([[0.2, 1], [0, 1]])


def test_patches_that_break_up_are_found():
    grids = np.random.default_rng(1).random((60, 12, 12)) < np.linspace(0.7, 0.45, 60)[:, None, None]
    result = ews.analyze_spatial(grids, indicators=["largest_patch", "mean_patch", "patch_count"], surrogates=99, rng=1)
    sizes = patch_sizes(grids[7])
    assert_allclose(result.indicators.loc[7], [sizes[0], sizes.mean(), len(sizes)])
    assert result.tau["largest_patch"] < -0.4
    assert result.p_value.notna().all()
