"""The cases that take more than one plain call. Each is handed the public name's class or function."""

from typing import Any


def building(recipe: type, nodes: int) -> None:
    recipe(nodes).build(1)


def a_thousand_steps(model_class: type, **settings: Any) -> None:
    model = model_class(**settings, rng=1)
    for _ in range(1000):
        model.step()


def playing_on(snapshot_class: Any, snapshot: Any, continuations: int) -> None:
    snapshot_class.play_on(snapshot, continuations=continuations, rng=1)


def reading_each_step(schedule: type, *values: Any, calls: int, **options: Any) -> None:
    made = schedule(*values, **options)
    for step in range(calls):
        made.at(step)


def reading_payoffs(agent_class: type, model: Any) -> None:
    sum(agent.payoff for agent in model.agents_by_type[agent_class])


def sweeping_invasions(sweep: Any, selections: list[float]) -> None:
    from tipwatch import abm

    sweep(abm.simulate_invasions, grid={"selection": selections}, out="study", network=abm.Lattice(), runs=200, rng=1)


def fitting(model_class: type, data: Any) -> None:
    model_class(rng=1).fit(data)


def backtesting_two_epochs(backtest: Any, table: Any) -> None:
    from tipwatch import ml

    backtest(ml.Forecaster(epochs=2, rng=1), table, steps=10)


def fitting_two_epochs(forecaster: type, table: Any) -> None:
    forecaster(epochs=2, rng=1).fit(table)


def writing(atomic_write: Any, content: bytes) -> None:
    with atomic_write("file") as scratch:
        scratch.write_bytes(content)


def with_a_table_and_a_figure(report: type, table: Any, figure: Any) -> None:
    report("Title").table(table, caption="Table", name="table").figure(figure, caption="Figure").write("report")
