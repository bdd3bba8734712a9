"""Every public function, command and page: cold, warm, and at ten times the usual size. The cases are in entries/."""

import argparse
import inspect
import math
import pkgutil
import re
import sys
import time
import traceback
import warnings
from importlib import import_module
from pathlib import Path
from typing import Any

from timing import cpu_seconds, print_table

LEGEND = """\
Times are in seconds. A function's cold time is its first call, with tipwatch's imports, in a new process that has only
NumPy, pandas, xarray and networkx loaded; † marks those whose input, a model, has loaded the rest already. Figures are
drawn too. A command's cold time starts with a new process, and a page's with `tipwatch app`. Warm is a second call in
that process, or a second tab. Ten times the size follows once, so it includes any compiling that only large inputs get.
`tipwatch reproduce` takes minutes, which each paper's page gives; `speed_entries.py reproductions` times it."""
# A gap is ranked if it is this many times what the job needs, and costs this many seconds.
EXCESS, NOTICEABLE = 1.3, 0.1
LONGEST = 8


def parts() -> dict[str, tuple[Any, list[Any]]]:
    """Each part's timer and cases. They are imported here, since each function's new process runs this file's top."""
    from entries import case, commands, functions, pages

    return {
        "functions": (case.time_case, functions.FUNCTIONS),
        "commands": (commands.time_command, commands.COMMANDS),
        "pages": (pages.time_page, pages.PAGES),
        "reproductions": (commands.time_command, commands.REPRODUCTIONS),
    }


def public_names() -> list[str]:
    """The functions and classes of the API reference, each under its first name."""
    reference = (Path(__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")
    found: dict[Any, str] = {}
    for place in re.findall(r"^::: tipwatch\.(?!visualization.app)(.*)", reference, re.MULTILINE):
        module = import_module(f"tipwatch.{place}")
        defined = [name for name, item in vars(module).items() if getattr(item, "__module__", "") == module.__name__]
        for name in getattr(module, "__all__", defined):
            item = getattr(module, name)
            if not name.startswith("_") and (inspect.isclass(item) or inspect.isroutine(item)):
                found.setdefault(item, f"{place}.{name}")
    return list(found.values())


def without_a_case() -> list[str]:
    """The names in the API reference, the commands and the pages that nothing times."""
    from entries.functions import DATA_HOLDERS

    from tipwatch.cli import commands
    from tipwatch.visualization.app import routes

    names = public_names()
    classes = {name for name in names if inspect.isclass(pkgutil.resolve_name(f"tipwatch.{name}"))}
    wanted = set(names) - (classes & DATA_HOLDERS)
    wanted |= {f"tipwatch {module.name}" for module in pkgutil.iter_modules(commands.__path__)}
    wanted |= {f"tipwatch app, /{route.path.strip('/')}" for route in routes}
    cases = [case for _, cases in parts().values() for case in cases]
    timed = {name for case in cases for name in (case.name, getattr(case, "covers", ""))}
    return sorted(wanted - timed - {" ".join(name.replace(",", "").split()[:2]) for name in timed})


def compiled_code() -> dict[Path, float]:
    """numba's cache of tipwatch's functions, with the time of each file's last change."""
    packages = [Path(import_module(f"tipwatch.{name}").__file__).parent for name in ("abm", "ews", "ml")]
    return {file: file.stat().st_mtime for package in packages for file in package.rglob("*.nbi")}


def measure(timer: Any, case: Any, clock: Any) -> list[float]:
    """Cold means a new process and not a new installation, so a case that had to compile is timed again."""
    before = compiled_code()
    seconds = timer(case, clock)
    return seconds if compiled_code() == before else timer(case, clock)


def row_of(case: Any, seconds: list[float]) -> dict[str, Any]:
    how = getattr(case, "use", None)
    doing = f", {how.__name__.replace('_', ' ')}" if inspect.isfunction(how) else ""
    return {
        "entry": f"`{case.name}`{doing}{' †' * getattr(case, 'loaded', False)}",
        "size": f"{case.size:,} {case.unit}" if case.size else case.unit,
        **dict(zip(("cold", "warm", "ten times the size"), [*seconds, "", ""], strict=False)),
    }


def print_ranking(measured: list[tuple[Any, list[float]]]) -> None:
    gaps = []
    for case, (cold, warm, large) in ((case, seconds) for case, seconds in measured if case.power is not None):
        needed = warm * 10**case.power
        if large > max(EXCESS * needed, needed + NOTICEABLE):
            growth = {"grows as the power": math.log10(large / warm), "its job needs": case.power}
            gaps.append(row_of(case, [cold, warm, large]) | growth | {"seconds lost": large - needed})
    title = "Entries that grow faster than their job needs"
    if gaps:
        print_table(title, sorted(gaps, key=lambda row: -row["seconds lost"]))
    else:
        print(f"\n### {title}\n\nNone by more than {EXCESS - 1:.0%} and {NOTICEABLE} s.")
    longest = sorted(measured, key=lambda each: -max(each[1]))[:LONGEST]
    print_table("The longest waits", [row_of(*each) for each in longest])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="functions, commands, pages or reproductions; by default not the last")
    parser.add_argument("--only", default="", help="a pattern that the names must match")
    parser.add_argument("--cpu", action="store_true", help="count processor time, which a busy machine disturbs less")
    asked = parser.parse_args()
    missing = without_a_case()
    warnings.simplefilter("ignore", UserWarning)
    clock, measured, failed = cpu_seconds if asked.cpu else time.perf_counter, [], []
    if asked.parts != ["reproductions"]:
        print(LEGEND)
    for part in asked.parts or ["functions", "commands", "pages"]:
        timer, cases = parts()[part]
        timed = []
        for case in (case for case in cases if re.search(asked.only, case.name)):
            try:
                timed.append((case, measure(timer, case, clock)))
            except Exception:
                # One run of several minutes should show every broken case.
                traceback.print_exc()
                failed.append(case.name)
                continue
            print(case.name, *(f"{seconds:.3g}" for seconds in timed[-1][1]), file=sys.stderr, flush=True)
        if timed:
            print_table(part.capitalize(), [row_of(*each) for each in timed])
        measured += timed
    if asked.parts != ["reproductions"]:
        print_ranking(measured)
    for reason, names in {"they failed": failed, "`benchmarks/entries` has no case": missing}.items():
        for stream in (sys.stdout, sys.stderr) if names else ():
            print(f"\n**Not timed, because {reason}:** {', '.join(f'`{name}`' for name in names)}.", file=stream)


if __name__ == "__main__":
    main()
