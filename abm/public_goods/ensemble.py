"""Many runs of the public goods game at compiled speed."""

import numpy as np
import xarray as xr

from tipwatch.abm.networks import Network
from tipwatch.abm.public_goods.kernel import NOT_YET, TIPPED_DOWN, TIPPED_UP, TURNED, new_population, play
from tipwatch.abm.public_goods.settings import DEFAULT_DEVIATION, DEFAULT_ENHANCEMENT, settings_from
from tipwatch.core import checks
from tipwatch.core.seeds import Rng, seed_from
from tipwatch.core.threads import count_workers, in_chunks


def simulate_public_goods(
    network: Network | None = None,
    *,
    n: int | None = None,
    deviation: float = DEFAULT_DEVIATION,
    learning_rate: float | None = None,
    enhancement: float = DEFAULT_ENHANCEMENT,
    revival: bool = True,
    start: str = "cooperation",
    centrality: str | None = None,
    rank_isolated: bool = True,
    runs: int = 100,
    rounds: int = 8000,
    rng: Rng = None,
    workers: int | None = None,
    progress: bool = True,
) -> xr.Dataset:
    """Play the repeated public goods game of Füllsack et al. (2020) many times.

    Each round, each agent contributes with its own probability, and all share the enhanced pool (Eq. 1). An agent whose
    payoff fell lowers its probability by `learning_rate` times the cube of the share of free riders (Eq. 2). Once
    cooperation is lost, it raises it by the cube of the share of contributors instead (Eq. 3).

    Args:
        network: A graph or a recipe, on which those shares are taken among an agent's neighbours. A recipe gives each
            run its own graph. With None, all play all.
        n: The number of agents when all play all; 300 by default.
        deviation: The paper's s. Probabilities start at 1 − s, and the revival starts from s.
        learning_rate: The paper's g; 0 gives steady series. By default 0.2 when all play all, and on a network the
            rate that tips about as late at its mean degree.
        enhancement: The paper's f, which multiplies the pool. It all but cancels, so any value from just above 0 to
            about 5 gives the same runs of 300 agents: they ask only whether their payoff fell, which f decides only if
            the share of contributors moves by 1/f in one round.
        revival: Whether Eq. 3 takes over once at most the share s contributes.
        start: "cooperation", or "defection" to start every probability at s and play the revival alone.
        centrality: "closeness" or "eigenvector", to record the halves above and below its median too.
        rank_isolated: Whether nodes without links, which never learn, count in those halves.
        runs: The number of runs.
        rounds: The number of rounds in each.
        rng: A seed or a Generator. Run i depends only on the seed and i.
        workers: Threads; all cores by default.
        progress: Show a bar on long work.

    Returns:
        `cooperation` (run, round), the share of contributors, and with a centrality `core` and `periphery` likewise.
        By run: `tipping_down`, the first round below 50%; `turn`, the last round of the decline; `tipping_up`, the
        revival's first round above 50%; `tipping`, the earlier of the two; and `tipped`. What never came is NaN.
    """
    settings = settings_from(
        network,
        n=n,
        deviation=deviation,
        learning_rate=learning_rate,
        enhancement=enhancement,
        revival=revival,
        start=start,
        centrality=centrality,
        rank_isolated=rank_isolated,
    )
    runs, rounds, seed = checks.whole("runs", runs), checks.whole("rounds", rounds), seed_from(rng)
    series = settings.series
    needed = 8 * runs * (len(series) * rounds + 10)
    needed += (50 * settings.n + 100 * settings.link_count) * min(runs, count_workers(workers))
    what = f"{runs:,} run{'s' * (runs > 1)} of {rounds:,} rounds among {settings.n:,} agents"
    checks.fits_in_memory(what, needed, cure="ask for fewer runs, rounds or agents")
    shares, events = np.empty((runs, len(series), rounds)), np.empty((runs, 3))
    shared = None if settings.source is not None and settings.source.varies else settings.arena(seed, 0)

    def work(first: int, stop: int, halt: np.ndarray) -> None:
        for run in range(first, stop):
            population = new_population(settings.n, settings.rule)
            graph, halves = shared or settings.arena(seed, run)
            play(population, settings.rule, graph, halves, seed, run, 0, shares[run], halt)
            events[run] = population.events

    in_chunks(work, runs, workers=workers, progress=progress, description="Playing")

    events[events == NOT_YET] = np.nan
    tipping = np.fmin(events[:, TIPPED_DOWN], events[:, TIPPED_UP])
    games = xr.Dataset(
        {name: (("run", "round"), shares[:, row]) for row, name in enumerate(series)}
        | {
            "tipped": ("run", ~np.isnan(tipping)),
            "tipping": ("run", tipping),
            "tipping_down": ("run", events[:, TIPPED_DOWN]),
            "turn": ("run", events[:, TURNED]),
            "tipping_up": ("run", events[:, TIPPED_UP]),
        },
        coords={"run": np.arange(runs), "round": np.arange(rounds)},
        attrs={
            "model": "public_goods",
            "seed": seed,
            "n": settings.n,
            "deviation": settings.rule.deviation,
            "learning_rate": settings.rule.learning_rate,
            "enhancement": settings.rule.enhancement,
            "revival": int(settings.rule.revival),  # NetCDF has no boolean attributes
            "start": start,
            "rounds": rounds,
        },
    )
    if centrality is not None:
        games.attrs |= {"centrality": centrality, "rank_isolated": int(settings.rank_isolated)}
    if settings.source is not None:
        settings.source.record(games)
    return games
