"""The panels on a user's own SolaraViz page, in a browser."""

import re
from pathlib import Path

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial-own-model.md"


def test_the_tutorials_page_follows_its_model(serve, visit, tmp_path):
    code = "\n".join(
        re.findall(r"^```python\n(.*?)^```", TUTORIAL.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    )
    code = re.sub(r"(?m)^print\(.*", "", code).replace("components=panels", "components=panels, render_interval=31")
    (tmp_path / "own.py").write_text(code.replace("Classifier(rng=1)", "Classifier(epochs=5, rng=1)"), encoding="utf-8")
    with serve(script=tmp_path / "own.py") as server:
        tab = visit(server)
        tab.shows(r"At step 0, from [\d,]+ copies")
        tab.shows("once it has seen 29 steps")
        tab.press("Step")
        tab.shows(r"Classifier's risk within 51 steps: \d+%")
        tab.press("Step")
        tab.shows(r"Steps 0 to \d+")
        tab.shows("From steps 33 to 62")
        tab.shows(r"At step 62(, from| it has)")
        tab.has_no_problem()
        tab.page.goto("about:blank")
