"""What the benchmarks share. Each is a script that prints Markdown tables."""

import os
import time
from collections.abc import Callable, Sequence
from typing import Any


def best_seconds(call: Callable[[], Any], *, repeats: int = 3) -> float:
    """The shortest of a few timings of one call."""
    timings = []
    for _ in range(repeats):
        began = time.perf_counter()
        call()
        timings.append(time.perf_counter() - began)
    return min(timings)


def cpu_seconds() -> float:
    """Of this process and its finished children."""
    return time.process_time() + os.times().children_user + os.times().children_system


def print_table(title: str, rows: Sequence[dict[str, Any]]) -> None:
    """Print rows, which share their keys, as a Markdown table under a heading."""
    print(f"\n### {title}\n")
    for cells in (rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)):
        print("|", " | ".join(_shown(cell) for cell in cells), "|", flush=True)


def _shown(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:.3g}"
    return str(cell)
