"""The page for a user's own series."""

import math
import re
from collections.abc import Iterator
from typing import Any, cast

import solara

from tipwatch import ml
from tipwatch.visualization.app.background import use_background, use_last
from tipwatch.visualization.app.controls import Controls, Field, choice, field
from tipwatch.visualization.app.data_views import analysis_charts, risk_in_words
from tipwatch.visualization.app.frame import Toolbar, box, page, text
from tipwatch.visualization.app.helper import Helper, use_helper
from tipwatch.visualization.app.series import Findings, Source, survey
from tipwatch.visualization.app.uploads import Upload, Uploader

ABOUT = (
    "Before some transitions a system recovers ever more slowly, so its variance and autocorrelation rise. Each trend "
    "(Kendall's τ) is tested against steady noise. Choose a file of your own; Play replays the series as it came in."
)
EXAMPLE_NAME = "Example: a predator dies out"
OPENING: dict[str, Any] = {"transition": "auto", "detrend": "gaussian", "window": 0.25, "bandwidth": 0.2, "risk": False}
DETRENDERS = {"gaussian": "Gaussian", "lowess": "Lowess", "savgol": "Savitzky-Golay", "linear": "Linear"}
DETRENDERS |= {"difference": "Differences", "none": "None"}
FIELDS = [
    field("text", "transition", "Transition", half=True, help="The last time to use, or 'auto', or 'none' for all"),
    choice("detrend", "Detrending", DETRENDERS, half=True),
    field("slider", "window", "Window (share of the series)", low=0.05, high=0.75, step=0.01),
    field("slider", "bandwidth", "Bandwidth (share of the series)", low=0.02, high=0.9, step=0.01),
    field("switch", "risk", "Add the neural network's risk"),
]
READING = [
    choice("decimal", "Decimal mark", {"": "Found", ".": "Point", ",": "Comma"}, half=True),
    choice("dayfirst", "Dates", {"": "Found", "yes": "Day first", "no": "Month first"}, half=True),
    field("text", "sheet", "Sheet", half=True),
    field("text", "encoding", "Encoding", placeholder="UTF-8", half=True),
    choice("direction", "Larger times are", {"": "Found", "forward": "Later", "backward": "Earlier"}),
]
FRAMES, FIRST_SHARE = 1000, 0.3


@solara.component
def DataPage() -> solara.Element:
    """The whole page for a user's file: indicators, p-values, the verdict and, on request, the network's risk."""
    upload, refusal = solara.use_reactive(cast(Upload | None, None)), solara.use_reactive("")
    settings, helper = solara.use_reactive(OPENING), use_helper()
    # What the user has said about the present file. An entry that is missing or empty is left to the reader.
    picks = solara.use_reactive(cast(dict[str, Any], {}))
    file, now, picked = upload.value, settings.value, {name: value for name, value in picks.value.items() if value}
    reading: dict[str, Any] = {name: picked[name] for name in ("decimal", "sheet", "encoding") if name in picked}
    reading |= {"dayfirst": picked["dayfirst"] == "yes"} if "dayfirst" in picked else {}
    surveyed = use_background((lambda: survey(file.path, reading)) if file else None, [file], [reading])
    names, levels = surveyed.value or ([], {})

    where = {name: picked[f"where {name}"] for name in levels if f"where {name}" in picked}
    reading = reading | {name: picked[name] for name in ("column", "time") if picked.get(name) in [*names, "none"]}
    reading |= {"where": where} if where else {}
    read = use_background(lambda: Source.read(file.path, reading) if file else Source.example(), [file, reading])

    transition = now["transition"].strip()
    options = {name: now[name] for name in ("detrend", "window", "bandwidth")} | {"rng": 1}
    options["transition"] = None if transition.lower() in ("", "none") else transition
    options |= {"direction": picked["direction"]} if "direction" in picked else {}
    analysed = use_background((lambda: Findings.of(read.value, options)) if read.value else None, [read.value, options])
    findings = use_last(analysed)

    def take(new: Upload) -> None:
        picks.value, refusal.value, upload.value = {}, "", new

    problem = refusal.value or read.problem or analysed.problem
    if file:
        # The readers' messages also serve the command line, whose options are menus here.
        problem = re.sub(r"give the group \(.*", "choose one with the 'Rows by' menus.", problem)
        problem = re.sub(r" \(--[^)]*\)", "", problem).replace(str(file.path), file.path.name)
    side = [Uploader(file.path.name if file else EXAMPLE_NAME, on_upload=take, on_problem=refusal.set)]
    if file:
        about_file = _file_fields(names, levels, opened=picked.get("more", False))
        side.append(Controls(about_file, picks).key(str(file.path)))
    side.append(Controls(FIELDS, settings).key("analysis"))
    # Figures from other data or settings must not stand under a message about these.
    body = text("note", "" if problem else "Analysing…")
    if findings and not (read.problem or analysed.problem):
        body = _Views(findings, helper, risk=now["risk"], outdated=not analysed.current)
    return page(ABOUT, side, body, problem=problem)


def _file_fields(names: list[str], levels: dict[str, list[str]], *, opened: bool) -> list[Field]:
    listed = {name: name for name in names}
    fields = [
        choice("column", "Values", {"": "Found"} | listed, half=True),
        choice("time", "Time", {"": "Found", "none": "Row number"} | listed, half=True),
    ]
    for name, values in levels.items():
        fields.append(choice(f"where {name}", f"Rows by {name}", {"": "All"} | {v: v for v in values}, half=True))
    return [*fields, field("switch", "more", "More on reading the file"), *READING * opened]


@solara.component
def _Views(findings: Findings, helper: Helper, *, risk: bool, outdated: bool) -> solara.Element:
    last = len(findings.result.series) - 1
    replay, laps = solara.use_reactive((findings, last)), solara.use_reactive(0)
    point = replay.value[1] if replay.value[0] is findings else last
    replayed = use_background((lambda: findings.until(point)) if point < last else None, [findings], [point])
    shown = findings if point == last else replayed.value
    scoring = use_background((lambda: _score(shown, helper)) if shown and risk else None, [findings], [shown])

    def advance() -> None:
        following = point + math.ceil(last / FRAMES) if point < last else int(FIRST_SHARE * last)
        replay.value = findings, min(last, following)
        laps.value += following >= last

    time = findings.result.series.index[point]
    status = f"{point + 1:,} points, up to {f'{time:.8g}' if isinstance(time, float) else time}."
    toolbar = Toolbar(
        (shown or findings).asking_risk(risk),
        advance=advance,
        reset=lambda: replay.set((findings, last)),
        ended=False,
        status="Analysing…"
        if outdated
        else status + " Looking again and again invites false warnings." * (point < last),
        filename="indicators.csv",
        subject=findings,
        lap=laps.value,
    )
    result = shown.result if shown else None
    verdict = result.verdict if result else replayed.problem or "Analysing…"
    return box(
        "stack",
        toolbar,
        text("verdict" + " alarm" * bool(result and result.warning) + " outdated" * outdated, verdict),
        text(
            "verdict"
            + " alarm" * bool(scoring.value and scoring.value[0] > 0.5)
            + " outdated" * (outdated or not (scoring.current or scoring.value is None)),
            risk_in_words(scoring),
        ),
        *analysis_charts(findings.result, result, findings.source.series, point=point, dimmed=outdated),
        text("note", " ".join((result or findings.result).notes)),
    )


def _score(findings: Findings, helper: Helper) -> Iterator[Any]:
    series, stretch = findings.source.series, findings.stretch()
    return helper.call(
        lambda: (ml.transition_risk(series, **stretch), ml.transition_kind(series, **stretch)), abandon=False
    )
