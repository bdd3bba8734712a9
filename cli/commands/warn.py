"""`tipwatch warn`: early warning signals in a file of your own."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tipwatch import ews, files
from tipwatch.cli import reading
from tipwatch.cli.options import Json, Overwrite, Seed, Workers
from tipwatch.cli.warn_output import report_many, report_one


@reading.series_options
def warn(
    file: Annotated[Path, typer.Argument(help="A table: CSV, TSV, text columns, xlsx or Parquet.")],
    column: Annotated[str | None, typer.Option(help="The column of values, if there are several.")] = None,
    transition: Annotated[
        str, typer.Option(help="Use times up to this one. 'auto' stops before a shift or a new cycle; 'none' uses all.")
    ] = "auto",
    group: Annotated[list[str] | None, typer.Option(help="A column that tells series apart; may be repeated.")] = None,
    indicators: Annotated[
        str, typer.Option(help="Also sd, cv, ac2, ac3 ..., return_rate, reddening, smax, dfa, sample_entropy.")
    ] = "variance,ac1,skew,kurtosis",
    detrend: Annotated[str, typer.Option(help="gaussian, lowess, savgol, linear, difference or none.")] = "gaussian",
    bandwidth: Annotated[float, typer.Option(help="The detrender's width: a share up to 1, or points.")] = 0.2,
    window: Annotated[float, typer.Option(help="The rolling window: a share up to 1, or points.")] = 0.25,
    stride: Annotated[int, typer.Option(help="Points from one window to the next.")] = 1,
    surrogates: Annotated[int, typer.Option(help="Steady series for the indicators' p-values; 0 skips them.")] = 999,
    null: Annotated[str, typer.Option(help="The surrogates: ar or fourier.")] = "ar",
    risk: Annotated[bool, typer.Option("--risk", help="Add the neural network's risk and kind of transition.")] = False,
    out: Annotated[Path | None, typer.Option(help="A folder for the plot and the tables.")] = None,
    as_json: Json = False,
    overwrite: Overwrite = False,
    seed: Seed = 1,
    workers: Workers = None,
    *,
    how: dict[str, Any],
) -> None:
    """Test whether a time series recovers ever more slowly, as before a transition."""
    if out is not None:
        files.output_folder(out, overwrite=overwrite)
    groups = [name.strip() for names in group or () for name in names.split(",")]
    data = files.read_series(file, column=column, group=groups, **how)
    if not as_json:
        typer.echo(data.attrs["reading"])
    options: dict[str, Any] = {
        "transition": None if transition.lower() == "none" else transition,
        "indicators": indicators.replace(",", " ").split(),
        "detrend": detrend,
        "bandwidth": bandwidth,
        "window": window,
        "stride": stride,
        "surrogates": surrogates,
        "null": null,
        "direction": how.get("direction"),
        "rng": seed,
        "workers": workers,
    }
    if group:
        results = ews.analyze_many(data, time=data.index.names[-1], **options)
        report_many(results, data, risk=risk, out=out, as_json=as_json)
    else:
        report_one(ews.analyze(data, **options), data, risk=risk, out=out, as_json=as_json)
