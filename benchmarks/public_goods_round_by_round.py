"""The table of accuracies in docs/public-goods.md, from the stored measurements or from new ones.

python benchmarks/public_goods_round_by_round.py         # rewrites the table from docs/measured
python benchmarks/public_goods_round_by_round.py FOLDER  # measures first, for most of an hour; resumes from FOLDER
"""

import re
import sys
from pathlib import Path

import pandas as pd

from tipwatch.studies.public_goods import claims, round_by_round

DOCS = Path(__file__).parents[1] / "docs"
STORED, PAGE = DOCS / "measured" / "public-goods-round-by-round.csv", DOCS / "public-goods.md"
HEAD = "| set | predictor | at random, % | by run, % |\n| --- | --- | --- | --- |\n"
SEED = 0


def table(scores: pd.DataFrame) -> str:
    scores = scores.assign(**{column: 100 * scores[column] for column in ("value", "low", "high")})
    text = ""
    for (number, name), rows in scores.groupby(["number", "of"], sort=False):
        cells = (claims.shown(row, ".1f").replace(" to ", "–") for row in rows.sort_values("measure").itertuples())
        text += f"| {number} | {name} | {' | '.join(cells)} |\n"
    return HEAD + text


def rebuilt(page: str, scores: pd.DataFrame) -> str:
    for claim, measured, verdict in claims.on_accuracy(scores):
        row = f"| {claim} | {measured.partition(' (')[0]} round by round | {verdict} |"
        page = re.sub(rf"^\| {re.escape(claim)} .*", row, page, flags=re.MULTILINE)
    before, _, rest = page.partition(HEAD)
    return before + table(scores) + rest[rest.index("\n\n") + 1 :]


if __name__ == "__main__":
    if sys.argv[1:]:
        round_by_round.measure(Path(sys.argv[1]), share=1.0, seed=SEED, progress=True).to_csv(STORED, index=False)
    PAGE.write_text(rebuilt(PAGE.read_text(encoding="utf-8"), pd.read_csv(STORED)), encoding="utf-8")
