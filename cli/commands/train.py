from pathlib import Path
from typing import Annotated

import typer

from tipwatch import ml
from tipwatch.cli import counts, options


def train(
    runs: counts.Runs,
    out: Annotated[Path, typer.Option(help="The model file to write.")] = Path("classifier.keras"),
    model: Annotated[
        str, typer.Option(help="markov, seq_lstm, cnn_seq_lstm, cnn_lstm, text_cnn or transformer.")
    ] = "markov",
    window: Annotated[int | None, typer.Option(help="Learn from this many first steps. [default: all]")] = None,
    epochs: Annotated[int | None, typer.Option(help="Passes over the runs. [default: by their number]")] = None,
    test_share: Annotated[float, typer.Option(min=0, max=0.9, help="The share of runs kept back for scoring.")] = 0.2,
    seed: options.Seed = 1,
    workers: options.Workers = None,
    json: options.Json = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a classifier to predict collapse from a run's first steps, score it and save it."""
    from tipwatch.core import seeds
    from tipwatch.ml import saving, training

    saving.check_path(out, overwrite=overwrite)
    classifier = ml.Classifier(model, epochs=epochs, rng=seeds.seed_from(seed), workers=workers)
    windows = ml.classify.as_windows(counts.read_runs(runs), window=window, trim=True)
    tested = training.held_out(len(windows.names), validation=test_share, groups=None, seed=seeds.child_seed(seed, 0))

    from tipwatch.ml.backend import device

    typer.echo(f"Training {model} on {device()}.", err=json)
    classifier.fit(windows.where(~tested)).save(out, overwrite=overwrite)
    evaluation = ml.evaluate(classifier, windows.where(tested), rng=seed, workers=workers) if tested.any() else None
    learned = classifier.trained_on_["runs"]
    if json:
        about = {"model": model, "device": device(), "window": classifier.window, "training_runs": learned, "out": out}
        options.print_json(about | {"evaluation": evaluation and evaluation.to_dict()})
        return
    typer.echo(f"Learned from the first {classifier.window:,} steps of {learned:,} runs, and saved {out}.")
    if evaluation:
        typer.echo(f"\nScores on the runs kept back, with 95% intervals.\n\n{evaluation}")
