"""Run docs/classic-results.md, print what it finds, and draw its figure."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from tipwatch import visualization

DOCS = Path(__file__).parents[1] / "docs"
VALUES = "chaos hubs ring ohtsuki star isothermal public_goods compulsory ratio allen species".split()  # noqa: SIM905

if __name__ == "__main__":
    found: dict[str, Any] = {}
    page = (DOCS / "classic-results.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)), found)
    for name in VALUES:
        print(name, found[name])
    print("loners", found["loners"].shares)
    print("cycle", found["cycle"]["shares"][:, 500:].mean(["run", "generation"]).values)
    pattern = found["kaleidoscope"].strategies.reshape(99, 99)
    print("symmetric", np.array_equal(pattern, pattern.T) and np.array_equal(pattern, np.rot90(pattern)))

    figure = Figure(figsize=(10, 8.5), layout="constrained")
    axes = figure.subplots(2, 2).ravel()
    visualization.evolution.plot_state(found["kaleidoscope"], ax=axes[0])
    visualization.evolution.plot_state(found["loners"], ax=axes[1])
    visualization.evolution.plot_shares(found["cycle"], ax=axes[2])
    axes[3].plot(list(found["public_goods"]), list(found["public_goods"].values()), "o", color=visualization.COOPERATOR)
    for threshold in (3.74, 5.49):
        axes[3].axvline(threshold, color=visualization.MUTED, linestyle="--")
    axes[3].set(xlabel="r (dashed: the published thresholds)", ylabel="cooperators' share")
    titles = "Nowak and May, generation 217", "Loners at r = 3", "Rock-paper-scissors", "Public goods"
    for axis, title in zip(axes, titles, strict=True):
        axis.set_title(title)
    figure.savefig(DOCS / "images" / "classic-results.png", dpi=80)
