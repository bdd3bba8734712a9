from pathlib import Path
from typing import Annotated

import typer

from tipwatch import files, studies
from tipwatch.cli.networks import normal_name
from tipwatch.cli.options import Json, Overwrite, Seed, print_json
from tipwatch.core import checks

PAPERS = ("graph_games", "public_goods", "lotka_volterra", "changing_networks")


def reproduce(
    paper: Annotated[str, typer.Argument(help="graph-games, public-goods, lotka-volterra or changing-networks.")],
    quick: Annotated[bool, typer.Option("--quick", help="A small size that takes minutes and not hours.")] = False,
    out: Annotated[Path | None, typer.Option(help="The report's folder. [default: tipwatch-PAPER]")] = None,
    seed: Seed = 1,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Regenerate a paper's analyses, and set its claims beside what is measured."""
    name = checks.choice("paper", normal_name(paper), PAPERS)
    out = out or Path(f"tipwatch-{name.replace('_', '-')}{'-quick' * quick}")
    interrupted = (out / "cells").is_dir() and not (out / "report.html").exists()
    files.output_folder(out, overwrite=overwrite or interrupted)
    claims = getattr(studies, name).reproduce(out, quick=quick, rng=seed, progress=True)
    if json:
        print_json({"report": out / "report.html", "claims": claims.to_dict("records")})
        return
    for claim in claims.itertuples():
        print(f"{claim.claim}\n    {claim.verdict}: {claim.measured}")
    print(f"Wrote {out / 'report.html'}")
