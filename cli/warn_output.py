"""What `tipwatch warn` prints and writes."""

import dataclasses
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tipwatch import ews, files, ml, visualization
from tipwatch.cli.options import print_json
from tipwatch.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

WIDTH = 100


def report_one(result: ews.Analysis, data: pd.Series, *, risk: bool, out: Path | None, as_json: bool) -> None:
    """Print one series' findings, and write its plot and tables."""
    scored = _risk(data, result) if risk else {}
    tipping = ews.tipping_time(result) if result.warning else None
    if out is not None:
        figure = visualization.signals.plot_analysis(result, full=data)
        _write(out, figure, result.table(), result.summary())
    if as_json:
        print_json({"column": data.name, "time": data.index.name, **result.to_dict(), **_timed(tipping), **scored})
        return
    series, settings = result.series, result.settings
    _say(
        f"{data.name}: {len(series):,} points, {data.index.name} {series.index[0]} to {series.index[-1]}; "
        f"{settings['detrend']} detrending, windows of {settings['window']:,} points."
    )
    table = result.summary().rename(columns={"p_value": "p-value", "tested_for": "tested for"})
    _show(table if result.reasons else table.drop(columns="reason"))
    _say(result.verdict)
    if tipping is not None:
        _say("", f"If the trend went on, the rate would reach zero at: {tipping}. Noise may tip the system sooner.")
    if result.findings:
        _say("", result.findings)
    if scored:
        _say("", _risk_in_words(scored))
    _finish(result.notes, out)


def report_many(results: ews.Analyses, data: pd.Series, *, risk: bool, out: Path | None, as_json: bool) -> None:
    """Print a row for each series of a long table, and write the plot and the tables."""
    summary = results.summary()
    scored = {key: _risk(results.given(key), result) for key, result in results.items()} if risk else {}
    if risk:
        summary.insert(summary.shape[1] - 1, "risk", [scored.get(key, {}).get("risk") for key in summary.index])
    if out is not None:
        _write(out, visualization.signals.plot_many(results), results.table(), summary)
    if as_json:
        found = results.to_dict()
        for key, entry in zip(summary.index, found["series"], strict=True):
            entry |= scored.get(key, {})
        print_json({"column": data.name, "time": data.index.names[-1], **found})
        return
    _say(f"{data.name}: {len(summary):,} series.")
    _show(summary.drop(columns="problem").astype(float))
    _say(results.verdict)
    _finish(results.notes, out)


def _timed(tipping: ews.TippingTime | None) -> dict[str, Any]:
    return {"tipping_time": None if tipping is None else dataclasses.asdict(tipping)}


def _risk(series: pd.Series, result: ews.Analysis) -> dict[str, Any]:
    backward = result.series.index[0] > result.series.index[-1]
    stretch = {"transition": result.transition, "direction": "backward" if backward else "forward"}
    try:
        return {"risk": ml.transition_risk(series, **stretch), "kind": ml.transition_kind(series, **stretch).to_dict()}
    except InputError as error:
        return {"risk": None, "kind": None, "risk_reason": str(error)}


def _risk_in_words(scored: dict[str, Any]) -> str:
    if scored["risk"] is None:
        return f"No risk from the network: {scored['risk_reason']}"
    kinds = sorted(scored["kind"].items(), key=lambda item: -item[1])
    return (
        f"The network puts the risk of a transition at {scored['risk']:.2f} ({ml.transitions.BASE_RATE:.2f} means no "
        f"evidence either way). If one is coming, its kind: {', '.join(f'{kind} {p:.2f}' for kind, p in kinds)}."
    )


def _write(out: Path, figure: Figure, indicators: pd.DataFrame, summary: pd.DataFrame) -> None:
    # The command checked the folder before it began.
    visualization.save_figure(figure, out / "signals.png", overwrite=True)
    files.write_csv(indicators, out / "indicators.csv", overwrite=True)
    files.write_csv(summary, out / "summary.csv", overwrite=True)


def _show(table: pd.DataFrame) -> None:
    print(f"\n{table.reset_index().to_string(index=False, float_format='{:.3f}'.format, na_rep='-')}\n")


def _say(*paragraphs: str) -> None:
    for paragraph in paragraphs:
        print(textwrap.fill(paragraph, WIDTH, subsequent_indent="  " * paragraph.startswith("- ")))


def _finish(notes: list[str], out: Path | None) -> None:
    if notes:
        _say("", *(f"- {note}" for note in notes))
    if out is not None:
        print(f"\nWrote signals.png, indicators.csv and summary.csv in {out}.")
