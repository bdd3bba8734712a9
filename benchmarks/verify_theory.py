"""Simulation beside theory, at sizes too large for the tests. The argument names the picture to write."""

import itertools
import sys

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from timing import print_table

from tipwatch import abm, visualization

RULES = ("death_birth", "birth_death", "imitation", "fermi")


def against_exact_chain(axis: Axes) -> None:
    graphs, runs, rows = [recipe(14).build(1) for recipe in (abm.RandomNetwork, abm.BarabasiAlbert)], 500_000, []
    seeds = itertools.count()
    for rule, colour in zip(RULES, visualization.PALETTE, strict=False):
        errors = []
        for graph, selection, payoff in itertools.product(graphs, (0.02, 0.2, 0.6), ("accumulated", "averaged")):
            settings = {"rule": rule, "selection": selection, "payoff": payoff, "defector_fraction": 2 / 14}
            exact = abm.exact_invasion(graph, **settings)
            played = abm.simulate_invasions(graph, runs=runs, window=1, rng=next(seeds), **settings)
            for name, expected in (("collapsed", exact.collapse_probability), ("steps", exact.mean_steps)):
                errors.append(float((played[name].mean() - expected) / played[name].std() * np.sqrt(runs)))
            axis.plot(exact.collapse_probability, errors[-2], "o", color=colour, label=rule if len(errors) == 2 else "")
        spread = {"root mean square": float(np.sqrt(np.mean(np.square(errors)))), "largest": max(map(abs, errors))}
        rows.append({"rule": rule, "comparisons": len(errors), **spread})
    axis.axhspan(-1.96, 1.96, color="#eeeeee", zorder=0)
    axis.set(xlabel="exact collapse probability", ylabel="simulated − exact, in standard errors", ylim=(-4, 5))
    axis.set_title("14 nodes, 500,000 runs a point")
    axis.legend(frameon=False, ncols=2, loc="upper center")
    print_table("Collapse probability and mean steps against the exact chain, in standard errors", rows)


def benefit_to_cost_rule(axis: Axes) -> None:
    n, runs, rows, seeds = 60, 1_000_000, [], itertools.count(100)
    graphs = {f"regular, k = {degree}": nx.random_regular_graph(degree, n, seed=1) for degree in (3, 4, 6)}
    graphs["scale-free, mean k = 4"] = abm.BarabasiAlbert(n).build(1)
    for (name, graph), colour in zip(graphs.items(), visualization.PALETTE, strict=False):
        theory = abm.critical_ratio(graph)
        ratios = theory + np.linspace(-2, 2, 5)
        # One cooperator among defectors; it takes over when the run ends in recovery.
        settings = {"selection": 0.002, "defector_fraction": 1 - 1 / n, "runs": runs, "window": 1}
        ensembles = (
            abm.simulate_invasions(graph, game=abm.Game.donation(b=b, c=1), rng=next(seeds), **settings) for b in ratios
        )
        fixation = np.array([n * float(played["recovered"].mean()) for played in ensembles])
        error = np.sqrt((n - 1) / runs)
        slope, height = np.polyfit(ratios - theory, fixation - 1, 1)
        reach = 1.96 * error / np.sqrt(len(ratios)) / slope
        axis.errorbar(ratios, fixation, 1.96 * error, fmt="o-", color=colour, label=name)
        axis.plot(theory, 1, "x", color="black", markersize=9, zorder=5)
        rows.append({"graph": name, "critical_ratio": theory, "simulated": theory - height / slope, "± (95%)": reach})
    axis.axhline(1, color=visualization.MUTED, linewidth=0.8)
    axis.set(xlabel="b/c", ylabel="N × chance that one cooperator takes over", title="60 nodes; × marks (b/c)*")
    axis.legend(frameon=False, loc="upper left", ncols=2)
    axis.set_ylim(top=1.18)
    print_table("Where one cooperator's chance crosses 1/N", rows)


if __name__ == "__main__":
    figure, (left, right) = visualization.new_figure(1, 2, size=(11, 4.2))
    against_exact_chain(left)
    benefit_to_cost_rule(right)
    visualization.save_figure(figure, sys.argv[1], overwrite=True, dpi=100)
