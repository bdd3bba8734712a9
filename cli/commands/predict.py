from pathlib import Path
from typing import Annotated, Any

import typer

from tipwatch import files, ml
from tipwatch.cli import counts, options, reading

ROWS_SHOWN = 20


@reading.table_options
def predict(
    model: Annotated[Path, typer.Argument(help="A classifier saved by `tipwatch train`.")],
    runs: Annotated[Path, typer.Argument(help=counts.RUNS_HELP)],
    out: Annotated[Path | None, typer.Option(help="A CSV file for every run's probability.")] = None,
    trim: Annotated[bool, typer.Option("--trim", help="Use only the first steps of runs that are too long.")] = False,
    evaluate: Annotated[bool, typer.Option("--evaluate", help="Score the predictions against the outcomes.")] = False,
    seed: options.Seed = 1,
    workers: options.Workers = None,
    json: options.Json = False,
    overwrite: options.Overwrite = False,
    *,
    how: dict[str, Any],
) -> None:
    """Give each run's probability of collapse, from a saved classifier."""
    import pandas as pd

    from tipwatch.core.errors import InputError

    if out is not None:
        if out.suffix.lower() != ".csv":
            raise InputError(f"Cannot write the predictions as {out}; give a name that ends in .csv.")
        files.check_writable(out, overwrite=overwrite)
    data, classifier = counts.read_runs(runs, how), ml.load(model)
    if not isinstance(classifier, ml.Classifier):
        raise InputError(f"{model} holds a {type(classifier).__name__}; give a model from `tipwatch train`.")
    # A table that is to be scored goes on past the window, to show how its runs end.
    trim = trim or (evaluate and isinstance(data, pd.DataFrame))
    windows = ml.classify.as_windows(data, window=classifier.window, trim=trim, features=classifier.features)
    evaluation = counts.evaluate(classifier, windows, seed=seed, workers=workers) if evaluate else None
    probability = classifier.predict_proba(windows)
    table = pd.DataFrame({"run": windows.names, "collapse_probability": probability, "undecided": windows.undecided})
    if out is not None:
        files.write_csv(table, out, overwrite=overwrite)
    if json:
        options.print_json({"predictions": table.to_dict("records"), "evaluation": evaluation and evaluation.to_dict()})
        return
    typer.echo(table.head(ROWS_SHOWN).to_string(index=False, float_format="{:.3f}".format))
    if len(table) > ROWS_SHOWN:
        typer.echo(f"… and {len(table) - ROWS_SHOWN:,} more" + ("." if out else "; --out or --json gives them all."))
    if evaluation:
        typer.echo(f"\n{evaluation}")
    if out is not None:
        typer.echo(f"Wrote {out}.")
