"""The chance that a live model collapses, for any Mesa model."""

import dataclasses
import math
from contextlib import suppress

import mesa
import numpy as np

from tipwatch.abm.base import RiskQuestion, SeededModel
from tipwatch.abm.mesa_models import internals
from tipwatch.abm.mesa_models.continuing import CONTINUATION_STREAM, Copies, Outcome
from tipwatch.abm.mesa_models.playing import Condition, Conditions, Ending, blaming
from tipwatch.abm.risk.climbing import Climb
from tipwatch.abm.risk.precision import to_precision
from tipwatch.abm.risk.process import Goal, OutOfTime
from tipwatch.core import checks, intervals
from tipwatch.core.errors import InputError
from tipwatch.core.intervals import Chance, Estimate
from tipwatch.core.processes import in_processes
from tipwatch.core.progress import progress_bar
from tipwatch.core.seeds import Rng, child_seed, generator, seed_from

# With a reporter, splitting takes over if this many copies show too few collapses.
RARE_AFTER = 300


def collapse_risk(
    model: mesa.Model,
    *,
    collapsed: Condition | None = None,
    recovered: Condition | None = None,
    horizon: int | None = None,
    max_steps: int | None = None,
    continuations: int = 1000,
    precision: float | None = None,
    reporter: Condition | None = None,
    time_limit: float | None = 60,
    rng: Rng = None,
    workers: int | None = None,
    progress: bool = True,
) -> Estimate:
    """The chance that a live model collapses, from playing copies of it on, each with fresh randomness.

    The model is left as it was. tipwatch's own models play at compiled speed, unless a subclass overrides a method,
    an event is scheduled, or a condition is given. A model that stops itself without collapsing has not collapsed.

    Ask between steps. Only tipwatch's own models answer from within their `step`, so that an intervention can depend
    on the risk. That answer is the risk under the built-in rule, with no further intervention.

    Args:
        model: Any Mesa model that can be pickled, lambdas and all.
        collapsed: A function of the model that says whether it has collapsed, or the name of such an attribute or
            method. It is asked after each step. The default is the model's own `collapsed`.
        recovered: Likewise, whether the danger has passed, which ends a copy.
        horizon: The chance is that of a collapse within this many more steps.
        max_steps: In place of a horizon, for the chance of ever collapsing: the steps after which a copy is left
            unfinished. The interval allows such copies to end either way.
        continuations: The number of copies.
        precision: In place of a number of copies, the 95% interval's half-width as a share of the value.
        reporter: With `precision`, a reporter's name or a function of the model, which moves one way as collapse
            nears. A small risk is then found by splitting: copies that get further are copied again.
        time_limit: With `precision`, the seconds after which the wider interval is returned, with a note.
        rng: A seed or a Generator. The result does not depend on `workers`.
        workers: The number of processes, or of threads at compiled speed. The default is all cores.
        progress: Whether long work shows a bar.

    Returns:
        An Estimate, with the `method`, the number of `runs`, how many were `unfinished`, and the mean `time` to
        collapse.
    """
    if not isinstance(model, mesa.Model):
        raise InputError(f"{model!r} is no live Mesa model; give an instance, or give the class to abm.simulate.")
    if reporter is not None and precision is None:
        raise InputError("A reporter guides the search for a small risk; give precision too, such as 0.2 for ±20%.")
    conditions = conditions_for(model, collapsed, recovered)
    question = RiskQuestion(
        horizon=None if horizon is None else checks.whole("horizon", horizon),
        max_steps=step_limit(model, horizon, max_steps),
        continuations=checks.whole("continuations", continuations),
        precision=None if precision is None else Goal(precision, time_limit).precision,
        time_limit=time_limit,
        seed=seed_from(rng),
        workers=workers,
        progress=progress,
    )
    if collapsed is None and recovered is None and (risk := compiled_risk(model, question)) is not None:
        return risk
    if (known := risk_if_ended(model, conditions)) is not None:
        return known
    if internals.in_a_step(model):
        raise InputError(
            f"{type(model).__name__} is in the middle of a step, where each copy would ask for its own risk in turn; "
            "call collapse_risk between steps, from the loop that steps the model."
        )
    copies = Copies(model, conditions, steps=question.max_steps, seed=child_seed(question.seed, CONTINUATION_STREAM))
    if question.precision is None:
        return _by_counting(copies, question)
    goal = Goal(question.precision, time_limit)
    climb = Climb(copies, reporter, goal, has_horizon=horizon is not None, workers=workers)
    if reporter is not None:
        with suppress(OutOfTime):
            climb.find_direction(generator(question.seed, CONTINUATION_STREAM, 0))
    rare_after = math.inf if reporter is None else RARE_AFTER
    risk = to_precision(climb, goal, seed=question.seed, rare_after=rare_after, progress=progress)
    if risk.note and reporter is None and risk.value < 0.01:
        return dataclasses.replace(risk, note=f"{risk.note}; for a small risk, name a reporter to follow")
    return risk


def conditions_for(model: mesa.Model, collapsed: Condition | None, recovered: Condition | None) -> Conditions:
    """The conditions given, or the model's own `collapsed`."""
    return Conditions.checked(
        "collapsed" if collapsed is None and hasattr(model, "collapsed") else collapsed, recovered
    )


def step_limit(model: mesa.Model, horizon: int | None, max_steps: int | None) -> int:
    """The most steps that a copy plays."""
    if horizon is not None and max_steps is not None:
        raise InputError("Both horizon and max_steps are given; give horizon for a collapse within so many steps.")
    if horizon is not None:
        return checks.whole("horizon", horizon)
    if max_steps is None and isinstance(model, SeededModel):
        max_steps = model._step_limit()
    if max_steps is None:
        raise InputError("Give horizon, the number of steps within which a collapse counts, such as horizon=100.")
    return checks.whole("max_steps", max_steps, low=0)


def compiled_risk(model: mesa.Model, question: RiskQuestion) -> Estimate | None:
    """The answer at compiled speed, or None if the model has none to give."""
    if isinstance(model, SeededModel) and (has_compiled_dynamics(model) or internals.in_a_step(model)):
        return model._compiled_risk(question)
    return None


def has_compiled_dynamics(model: SeededModel) -> bool:
    """Whether the model does just what its class in tipwatch does. A subclass may add to it, but override nothing."""
    ours = next(base for base in type(model).__mro__ if base.__module__.startswith("tipwatch."))
    added = (name for base in type(model).__mro__ if base not in ours.__mro__ for name in vars(base))
    # Mesa gives each subclass `observables` of its own.
    overridden = [name for name in added if not name.startswith("__") and name != "observables" and hasattr(ours, name)]
    replaced = [name for name in vars(model) if name != "step" and callable(getattr(ours, name, None))]
    return not overridden and not replaced and internals.only_steps(model)


def risk_if_ended(model: mesa.Model, conditions: Conditions) -> Chance | None:
    """1 for a model that has collapsed, 0 for one that has ended otherwise, and None while it goes on."""
    with blaming(lambda: f"Asking whether {type(model).__name__} has collapsed"):
        ending = conditions.ending(model)
    return None if ending is None else Chance(*[float(ending == Ending.COLLAPSED)] * 3, method="exact")


def counted(outcomes: list[Outcome], *, has_horizon: bool) -> Chance:
    """The share of copies that collapsed."""
    times = np.sort([outcome.steps for outcome in outcomes if outcome.ending == Ending.COLLAPSED])
    unfinished = 0 if has_horizon else sum(outcome.ending == Ending.REACHED_HORIZON for outcome in outcomes)
    time = intervals.mean_duration(times) if len(times) else None
    return intervals.counted(len(times), len(outcomes), unfinished=unfinished, time=time)


def _by_counting(copies: Copies, question: RiskQuestion) -> Chance:
    outcomes, total = [], question.continuations
    with progress_bar(f"Continuing {copies.name}", total, show=question.progress) as advance:
        for _, outcome in in_processes(copies.play, total, workers=question.workers, check=copies.trial):
            outcomes.append(outcome)
            advance(1)
    copies.check_variety(set(outcomes))
    return counted(outcomes, has_horizon=question.horizon is not None)
