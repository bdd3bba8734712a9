"""Rewrite docs/performance.md from every speed_*.py here, or from those named, as in: performance.py ews sweeps"""

import os
import platform
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "performance.md"
SECTIONS = {
    "invasions": "Invasions",
    "evolution": "Any game",
    "changing": "Networks that change",
    "risk": "Small risks and plans",
    "own_models": "Your own Mesa model",
    "public_goods": "The public goods game",
    "sweeps": "Sweeps",
    "ews": "Early warning signals",
    "classifiers": "Classifiers",
    "forecast": "Populations and forecasters",
    "transitions": "The shipped detector",
    "reading": "Reading files",
    "app": "The app",
    "entries": "Every entry point",
}


def introduction() -> str:
    about = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", about.read_text()) if about.exists() else []
    libraries = ", ".join(f"{name} {version(name)}" for name in ("mesa", "numba", "tensorflow", "ewstools"))
    return (
        "# Performance\n\n`python benchmarks/performance.py` writes this page; it needs the `benchmark` "
        f"extra, Chromium and npm.\nThe figures are from {os.cpu_count()} cores ({(names or [platform.machine()])[0]}) "
        f"with Python {platform.python_version()}, {libraries}.\nEach comparison is side by side in one run. "
        "The host is shared, so repeats can differ by half.\n"
    )


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(SECTIONS):
        sys.exit(f"There is no section {min(unknown)}; choose from {', '.join(SECTIONS)}.")
    earlier = PAGE.read_text(encoding="utf-8") if PAGE.exists() else ""
    kept = dict(re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", earlier, re.M | re.S))
    for name in sys.argv[1:] or SECTIONS:
        printed = subprocess.check_output([sys.executable, "-X", "utf8", HERE / f"speed_{name}.py"], encoding="utf-8")
        kept[SECTIONS[name]] = f"From `benchmarks/speed_{name}.py`.\n\n{printed.strip()}"
        sections = [f"## {title}\n\n{kept[title].strip()}\n" for title in SECTIONS.values() if title in kept]
        if missing := [f"`{each}`" for each, title in SECTIONS.items() if title not in kept]:
            sections.append(f"## Not measured\n\nName these to the script to add them: {', '.join(missing)}.\n")
        PAGE.write_text("\n".join([introduction(), *sections]), encoding="utf-8")
