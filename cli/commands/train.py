from pathlib import Path
from typing import Annotated, Any

import typer

from tipwatch import abm, ml
from tipwatch.cli import counts, dynamics, options, reading, user_code
from tipwatch.core.errors import InputError

MODEL_RUNS = 500


def _own(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=f"Your model: {text}", metavar=metavar, show_default=False)


@reading.table_options
def train(
    source: Annotated[str, typer.Argument(help=f"{counts.RUNS_HELP} Or your own Mesa model, as file.py:Model.")],
    out: Annotated[Path, typer.Option(help="The model file to write.")] = Path("classifier.keras"),
    model: Annotated[
        str, typer.Option(help="markov, seq_lstm, cnn_seq_lstm, cnn_lstm, text_cnn or transformer.")
    ] = "markov",
    window: Annotated[int | None, typer.Option(help="Learn from this many first steps. [default: all]")] = None,
    feature: Annotated[list[str] | None, typer.Option(help="A reporter to learn from; may be repeated.")] = None,
    epochs: Annotated[int | None, typer.Option(help="Passes over the runs. [default: by their number]")] = None,
    test_share: Annotated[float, typer.Option(min=0, max=0.9, help="The share of runs kept back for scoring.")] = 0.2,
    collapsed: Annotated[str | None, _own("the function or attribute that says so.", "NAME")] = None,
    recovered: Annotated[str | None, _own("likewise, that the danger has passed.", "NAME")] = None,
    steps: Annotated[int | None, _own("the horizon.")] = None,
    parameter: Annotated[list[str] | None, _own("one of its own; may be repeated.", "NAME=VALUE")] = None,
    runs: Annotated[int | None, _own(f"the runs to simulate. [default: {MODEL_RUNS}]")] = None,
    record_every: Annotated[int | None, _own("the steps between the window's rows. [default: 1]")] = None,
    seed: options.Seed = 1,
    workers: options.Workers = None,
    json: options.Json = False,
    overwrite: options.Overwrite = False,
    *,
    how: dict[str, Any],
) -> None:
    """Train a classifier to predict collapse from a run's first steps, score it and save it."""
    from tipwatch.core import checks, seeds
    from tipwatch.ml import saving

    saving.check_path(out, overwrite=overwrite)
    checks.choice("--model", model, ml.classify.MODELS)
    own = {"collapsed": collapsed, "recovered": recovered, "steps": steps, "parameter": parameter}
    own = {
        name: value for name, value in (own | {"runs": runs, "record_every": record_every}).items() if value is not None
    }
    if user_code.names_code(source):
        data = _simulate(source, own, window=window, rng=seed, workers=workers)
    elif own:
        raise InputError(f"--{next(iter(own)).replace('_', '-')} is for a model given as file.py:Model; leave it out.")
    else:
        data = counts.read_runs(Path(source), how)
    windows = ml.classify.as_windows(data, window=window, trim=True, features=feature)
    known, tested = ml.classify.split(windows, test=test_share, rng=seeds.child_seed(seed, 0))

    from tipwatch.ml.backend import device

    typer.echo(f"Training {model} on {device()}.", err=json)
    classifier = ml.Classifier(model, epochs=epochs, rng=seed, workers=workers).fit(known)
    classifier.save(out, overwrite=overwrite)
    evaluation = counts.evaluate(classifier, tested, seed=seed, workers=workers) if len(tested.names) else None
    learned = classifier.trained_on_["runs"]
    if json:
        about = {"model": model, "device": device(), "window": classifier.window, "training_runs": learned, "out": out}
        options.print_json(about | {"features": classifier.features, "evaluation": evaluation and evaluation.to_dict()})
        return
    typer.echo(f"Learned from the first {classifier.window:,} steps of {learned:,} runs, and saved {out}.")
    if evaluation:
        typer.echo(f"\nScores on the runs kept back, with 95% intervals.\n\n{evaluation}")


def _simulate(reference: str, given: dict[str, Any], **common: Any) -> Any:
    model = user_code.load_model(reference)
    if not given.keys() >= {"collapsed", "steps"}:
        raise InputError("Your model needs --collapsed, the name of a function that says so, and --steps, the horizon.")
    for name in given.keys() & {"collapsed", "recovered"}:
        given[name] = user_code.load_condition(given[name], model=reference)
    parameters = dynamics.assignments("--parameter", given.pop("parameter", ()))
    given.setdefault("runs", MODEL_RUNS)
    return abm.simulate(model, parameters=parameters, **given, **common)
