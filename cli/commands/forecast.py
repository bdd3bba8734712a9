from pathlib import Path
from typing import Annotated, Any

import typer

from tipwatch import files, ml, visualization
from tipwatch.cli import options, reading

# A band that covered this much less than it promised on the held-out end is not written.
SHORTFALL = 0.25
MOST_STEPS = 100_000


@reading.series_options
def forecast(
    file: Annotated[Path, typer.Argument(help="A table with a row for each time and a column for each variable.")],
    steps: Annotated[int, typer.Option(min=1, max=MOST_STEPS, help="Rows to forecast.")] = 100,
    out: Annotated[Path, typer.Option(help="The folder for the forecast, its plot and its scores.")] = Path("forecast"),
    column: Annotated[list[str] | None, typer.Option(help="A column to forecast; repeatable. [default: all]")] = None,
    interpolate: Annotated[bool, typer.Option("--interpolate", help="Fill gaps and even out the times.")] = False,
    model: Annotated[str, typer.Option(help="auto (the winner of a backtest), or a network: hdn_lv or gru.")] = "auto",
    window: Annotated[int, typer.Option(help="Rows that a network reads.")] = 8,
    epochs: Annotated[int | None, typer.Option(help="A network's passes. [default: up to 100]")] = None,
    level: Annotated[float, typer.Option(min=0.5, max=0.99, help="The prediction interval's level.")] = 0.9,
    densities: Annotated[
        bool | None,
        typer.Option("--nonnegative/--signed", help="Keep columns at 0 or above, or rule out forecasting in logs."),
    ] = None,
    upper: Annotated[
        float | None, typer.Option(help="The limit of columns that stay under it, such as 1. [default: none]")
    ] = None,
    seed: options.Seed = 1,
    json: options.Json = False,
    overwrite: options.Overwrite = False,
    *,
    how: dict[str, Any],
) -> None:
    """Forecast a series, and say by which method, and whether it beat simple baselines on its held-out end."""
    import warnings

    import pandas as pd

    from tipwatch.cli.forecast_input import evenly_timed, read_one_series

    files.output_folder(out, overwrite=overwrite)
    data = read_one_series(file, column=column or None, **how)
    table, as_in_file, notes = evenly_timed(data, direction=how.get("direction"), interpolate=interpolate)
    forecaster = ml.Forecaster(model, window=window, epochs=epochs, densities=densities, upper=upper, rng=seed)
    test = ml.forecast.backtest(forecaster, table, steps=steps, level=level)

    tested = max(test.coverage)
    if tested < steps:
        notes.append(f"The held-out end is too short to test more than {tested:,} of the {steps:,} steps.")
    forecaster.fit(table)
    with warnings.catch_warnings(action="once", category=UserWarning):
        # The held-out end has measured what this warning only suspects.
        warnings.filterwarnings("ignore", category=ml.forecast.SystematicErrorsWarning)
        written = path = as_in_file(forecaster.forecast(steps))
        interval = None
        if test.coverage[tested] < level - SHORTFALL:
            notes.append("The prediction interval is left out, because it was far too narrow on the held-out end.")
        else:
            interval = ml.forecast.Interval(*map(as_in_file, forecaster.forecast_interval(steps, level=level)))
            bounds = interval.lower.add_suffix("_lower"), interval.upper.add_suffix("_upper")
            written = pd.concat([path, *bounds], axis=1)

    figure = visualization.forecasts.plot_forecast(as_in_file(table), path, interval=interval, level=level)
    files.write_csv(written, out / "forecast.csv", overwrite=overwrite)
    files.write_csv(test.scores, out / "scores.csv", overwrite=overwrite)
    visualization.save_figure(figure, out / "forecast.png", overwrite=overwrite)
    if json:
        results = {"columns": list(table), "held_out_rows": test.rows, "beat_baselines": test.beat_baselines()}
        results |= {"used_network": test.used_network, "coverage": test.coverage, "summary": test.summary()}
        results |= {"scores": test.scores.reset_index().to_dict("records"), "notes": notes, "out": out}
        results |= {"methods": forecaster.summary(), "weights": forecaster.weights_.to_dict()}
        options.print_json(results | {"forecast": written.reset_index().to_dict("records")})
        return
    typer.echo(data.attrs["reading"])
    typer.echo(f"Read {len(table):,} rows of {', '.join(map(str, table))}.")
    typer.echo(f"Mean errors on the last {test.rows:,}, held out, in standard deviations with 95% intervals:\n")
    typer.echo(test.scores.drop(columns="accuracy").to_string(float_format="{:.3g}".format) + "\n")
    typer.echo(test.summary())
    covered = " and ".join(
        f"{share:.0%} over {ahead:,} step{'s' * (ahead > 1)}" for ahead, share in test.coverage.items()
    )
    typer.echo(f"The {100 * level:g}% intervals covered {covered}.")
    for note in notes:
        typer.echo(f"Note: {note}")
    typer.echo(f"\nTrained again on all rows. {forecaster.summary()}")
    typer.echo(f"Wrote forecast.csv, forecast.png and scores.csv in {out}.")
