import runpy
from pathlib import Path

import pandas as pd


def test_the_page_shows_the_stored_scores():
    script = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "public_goods_round_by_round.py"))
    page, scores = script["PAGE"].read_text(encoding="utf-8"), pd.read_csv(script["STORED"])
    assert script["rebuilt"](page, scores) == page != script["rebuilt"](page, scores.assign(value=0.5))
