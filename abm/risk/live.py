"""One moment of a live model of ours, as an invasion."""

import dataclasses

import numpy as np

from tipwatch.abm.base import RiskQuestion
from tipwatch.abm.evolution.snapshot import Snapshot
from tipwatch.abm.risk.invasion import Invasion
from tipwatch.abm.risk.methods import SMALL, chance_of
from tipwatch.abm.risk.process import Goal
from tipwatch.core import checks
from tipwatch.core.intervals import Chance, Estimate


def invasion_from(snapshot: Snapshot, *, steps: int, has_horizon: bool, workers: int | None) -> Invasion:
    """The invasion of cooperation by all other strategies, for at most so many of the model's steps."""
    setting, dynamics = snapshot.setting, snapshot.dynamics
    if dynamics.has_functions:
        checks.whole("The number of generations ahead", steps, low=0, high=10**7)
        setting = dataclasses.replace(setting, dynamics=dynamics.sampled(steps, start=snapshot.updates // setting.unit))
    return Invasion(
        setting=setting,
        strategies=np.asarray(snapshot.strategies, np.int16),
        resident=setting.cooperation,
        invader=1 - setting.cooperation if len(dynamics.strategies) == 2 else None,
        updates=snapshot.updates,
        limit=min(steps * setting.unit, 2**60),
        has_horizon=has_horizon,
        revives=dynamics.mutates or not (dynamics.rule.copies or setting.invasion),
        workers=workers,
    )


def precise_risk(snapshot: Snapshot, question: RiskQuestion) -> Chance:
    """`collapse_risk` to a precision. The time to collapse is in the model's steps."""
    assert question.precision is not None
    has_horizon = question.horizon is not None
    invasion = invasion_from(snapshot, steps=question.max_steps, has_horizon=has_horizon, workers=question.workers)
    invasion = dataclasses.replace(invasion, goal=Goal(question.precision, question.time_limit))
    small = SMALL if question.max_steps == snapshot.setting.step_limit else 0
    risk = chance_of(invasion, seed=question.seed, progress=question.progress, small=small)
    time = risk.time and Estimate(*(updates / snapshot.setting.unit for updates in dataclasses.astuple(risk.time)))
    return dataclasses.replace(risk, time=time)
