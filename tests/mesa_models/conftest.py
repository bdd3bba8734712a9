"""A walk whose risk is known exactly, and Mesa's own examples."""

import sys
from types import SimpleNamespace

import cloudpickle
import mesa
import numpy as np
import pytest
from mesa.examples import PdGrid, VirusOnNetwork, WolfSheep


class Walk(mesa.Model):
    """A population that gains or loses one member a step."""

    def __init__(self, size=3, birth=0.5, rng=None):
        super().__init__(rng=rng)
        self.size, self.birth = size, birth
        reporters = {"size": "size", "noise": lambda model: model.rng.random(), "name": lambda model: "walk"}
        self.datacollector = mesa.DataCollector(reporters)
        self.datacollector.collect(self)

    def draw(self):
        return self.random.random()

    def step(self):
        self.size += 1 if self.draw() < self.birth else -1
        self.datacollector.collect(self)

    def extinct(self):
        return self.size == 0


def chance_of_extinction(size, steps, birth=0.5):
    """By the backward equation of the chain."""
    chance = np.r_[1.0, np.zeros(size + steps + 1)]
    for _ in range(steps):
        chance[1:-1] = birth * chance[2:] + (1 - birth) * chance[:-2]
    return chance[size]


def latest(model, name):
    return model.datacollector.model_vars[name][-1]


EXAMPLES = [
    SimpleNamespace(
        model=WolfSheep,
        parameters={"width": 7, "height": 7, "initial_sheep": 20, "initial_wolves": 4, "wolf_gain_from_food": 6},
        collapsed=lambda model: latest(model, "Wolves") == 0,
        steps=25,
    ),
    SimpleNamespace(
        model=VirusOnNetwork,
        parameters={"num_nodes": 20, "initial_outbreak_size": 3},
        collapsed=lambda model: latest(model, "Infected") == 0,
        steps=40,
    ),
    SimpleNamespace(
        model=PdGrid,
        parameters={"width": 7, "height": 7},
        collapsed=lambda model: latest(model, "Cooperating_Agents") < 5,
        steps=12,
    ),
]


@pytest.fixture(autouse=True, scope="package")
def _reach_other_processes():
    """They cannot import a conftest."""
    cloudpickle.register_pickle_by_value(sys.modules[__name__])


@pytest.fixture
def walk():
    return Walk


@pytest.fixture
def exact():
    return chance_of_extinction


@pytest.fixture(params=EXAMPLES, ids=lambda example: example.model.__name__)
def example(request):
    return request.param
