"""The page for a user's own series."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import solara

from tipwatch import ml
from tipwatch.core.errors import InputError
from tipwatch.visualization.app.background import use_background
from tipwatch.visualization.app.controls import Controls, use_settings
from tipwatch.visualization.app.data.findings import FIELDS, OPENING, Findings, example
from tipwatch.visualization.app.data.reading import MORE, Reading, picked, read
from tipwatch.visualization.app.data.uploads import Upload, Uploader
from tipwatch.visualization.app.data.views import analysis_views, risk_in_words
from tipwatch.visualization.app.form import Entries, Form
from tipwatch.visualization.app.frame import box, page, results, table, text
from tipwatch.visualization.app.toolbar import Reply, Toolbar
from tipwatch.visualization.app.worker_process import WorkerProcess, use_worker_process

ABOUT = (
    "Before some transitions a system recovers ever more slowly from shocks. The verdict tests for that. Choose a file "
    "of your own; Play replays the series as it came in."
)
EXAMPLE_NAME = "Example: a predator nears boom and bust"
FRAMES, FIRST_SHARE = 100, 0.3
# The findings that are being replayed, and the point reached.
NO_REPLAY: tuple[Findings | None, int] = (None, 0)


@dataclass(frozen=True, eq=False)
class Subject:
    """The file on the page, or the example, and all that the user has said about it. Another file starts afresh."""

    upload: Upload | None = None
    picks: Entries = field(default_factory=dict)
    transition: str = "auto"

    def read(self) -> Reading:
        """The series, or why there is none."""
        if self.upload is None:
            return Reading(example())
        return Reading(None, self.upload.refusal) if self.upload.refusal else read(self.upload.path, self.picks)


EXAMPLE = Subject()


class Moment(NamedTuple):
    """The findings up to one `point` of the whole series, or why there are none."""

    point: int
    findings: Findings | None
    problem: str = ""

    @classmethod
    def of(cls, whole: Findings, point: int) -> Moment:
        try:
            return cls(point, whole.until(point))
        except InputError as error:
            return cls(point, None, str(error))


@solara.component
def DataPage() -> solara.Element:
    """The whole page for a user's file: the verdict, the recovery rate, indicators and the network's risk."""
    state, settings = solara.use_reactive(EXAMPLE), use_settings(OPENING)
    subject, upload = state.value, state.value.upload
    entries = settings.value
    form = Form(FIELDS, settings.value | ({"transition": subject.transition} if upload else {}))
    picks = {name: text for name, text in subject.picks.items() if name != MORE.name}
    reading = use_background(subject.read, [upload], [picks])
    series = reading.value and reading.value.series
    analysed = use_background(
        (lambda: Findings.asked_by(series, form)) if series and reading.current else None,
        [upload],
        [series, form.subject],
    )
    # While a file is read or analysed again, its last findings stand dimmed. Those of another file never do.
    last: list[Findings] = solara.use_memo(list, [upload])
    last[:] = [analysed.value] if analysed.value else last
    busy = reading.busy or analysed.busy

    def change(name: str, text: str) -> None:
        if name == "transition" and state.peek().upload:
            state.set(replace(state.peek(), transition=text))
        else:
            settings.set(settings.peek() | {name: text})

    def pick(name: str, text: str) -> None:
        state.set(replace(state.peek(), picks=picked(state.peek().picks, name, text)))

    # The analysis too may name a way of reading, such as the direction of time.
    has_file, known = bool(upload and not upload.refusal), reading.value or Reading(None)
    all_controls = Form([*form.fields, *(known.form({MORE.name: "yes"}).fields if has_file else [])], {})
    problem = (
        reading.problem or known.problem * reading.current or form.problem or all_controls.reworded(analysed.problem)
    )
    side = [Uploader(upload.name if upload else EXAMPLE_NAME, on_upload=lambda new: state.set(Subject(new)))]
    if has_file:
        side.append(Controls(known.form(subject.picks, problem), pick, problem=problem).key(f"file {id(upload)}"))
    side.append(Controls(form, change, problem=problem).key("analysis"))
    current = analysed.current and reading.current and not problem
    views = _Views(
        None if problem or not last else last[0],
        current=current,
        busy=busy,
        risk=settings.value["risk"] == "yes",
        unchanged=lambda: state.peek() is subject and settings.peek() == entries,
        reword=all_controls.reworded,
    )
    beginning = [table("The file's first lines", ["Line", "The file begins"], known.rows)] if known.rows else []
    return page(ABOUT, side, views, *beginning, problem=problem)


@solara.component
def _Views(
    whole: Findings | None,
    *,
    current: bool,
    busy: bool,
    risk: bool,
    unchanged: Callable[[], bool],
    reword: Callable[[str], str],
) -> solara.Element:
    """The toolbar, the words and the charts, all from the one Moment that is shown."""
    worker, replay = use_worker_process(), solara.use_reactive(NO_REPLAY)
    end = len(whole.result.series) - 1 if whole else 0
    point = replay.value[1] if whole and replay.value[0] is whole else end
    replayed = use_background((lambda: Moment.of(whole, point)) if whole and point < end else None, [whole], [point])
    moment = replayed.value or Moment(end, whole)
    shown, settled = moment.findings, current and moment.point == point
    scoring = use_background((lambda: _score(shown, worker)) if shown and risk else None, [whole], [shown])

    def advance() -> Reply:
        if busy or replayed.busy or not unchanged():
            return "busy"
        following = min(end, point + math.ceil(end / FRAMES)) if point < end else int(FIRST_SHARE * end)
        replay.value = whole, following
        return "played" if current and following < end else "halted"

    status = "Analysing…" if busy else "There is no series to analyse."
    if whole and current:
        time = whole.result.series.index[moment.point]
        status = f"{moment.point + 1:,} points, up to {f'{time:.8g}' if isinstance(time, float) else time}."
        status += " Looking again and again invites false warnings." * (moment.point < end)
    toolbar = Toolbar(
        shown.asking_risk(risk) if shown and settled else None,
        advance=advance,
        reset=lambda: replay.set(NO_REPLAY),
        busy=busy or replayed.busy,
        ended=not (current or busy),
        status=status,
        filename="indicators.csv",
    )
    views = []
    if whole:
        alarm = " alarm" * bool(scoring.value and scoring.value[0] > 0.5)
        network = text(f"verdict{alarm}{' working' * scoring.busy}", risk_in_words(scoring))
        problem = reword(moment.problem or replayed.problem)
        views = analysis_views(whole, shown, point=moment.point, problem=problem, network=network, reword=reword)
    return box("results" if whole else "stack", toolbar, results(*views, outdated=not current))


def _score(findings: Findings, worker: WorkerProcess) -> Iterator[Any]:
    series, stretch = findings.series.value, findings.stretch()
    return worker.call(
        lambda: (ml.transition_risk(series, **stretch), ml.transition_kind(series, **stretch)), abandon=False
    )
