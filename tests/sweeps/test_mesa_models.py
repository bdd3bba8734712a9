from pathlib import Path

import pytest

from tipwatch import abm, files
from tipwatch.core.errors import InputError

COIN = '''
import mesa

class Coin(mesa.Model):
    """Falls with this chance in each step."""

    def __init__(self, chance=0.1, label="a", rng=None):
        super().__init__(rng=rng)
        self.chance, self.down = chance, False
        self.datacollector = mesa.DataCollector({"down": lambda model: int(model.down)})
        self.datacollector.collect(self)

    def step(self):
        self.down = self.rng.random() < self.chance
        self.datacollector.collect(self)

def fallen(model):
    return model.down
'''
STUDY = """
model = "{file}:Coin"
collapsed = "fallen"
steps = 3
runs = 400
seed = 1
[grid]
chance = [0.1, 0.4]
"""


@pytest.fixture
def coin(tmp_path):
    """Each test's file has its own name, as a module is loaded once."""
    path = tmp_path / f"coin_{tmp_path.name}.py"
    path.write_text(COIN)
    return path.name


def load(coin, tmp_path):
    from tipwatch.cli.user_code import load

    return load(f"{coin}:Coin", folder=tmp_path), load(f"{coin}:fallen", folder=tmp_path)


def test_a_models_own_parameter_is_an_axis_and_the_sweep_resumes(coin, tmp_path):
    model, fallen = load(coin, tmp_path)
    settings = {"collapsed": fallen, "steps": 3, "runs": 400, "out": tmp_path / "study", "rng": 1, "workers": 1}
    first = abm.sweep(model, grid={"chance": [0.1]}, **settings)
    table = abm.sweep(model, grid={"chance": [0.1, 0.4]}, **settings)
    assert list(table["collapse_probability"]) == pytest.approx([1 - 0.9**3, 1 - 0.6**3], abs=0.09)
    assert table[:1].equals(first)
    with pytest.raises(InputError, match="differs in steps"):
        abm.sweep(model, grid={"chance": [0.1]}, **settings | {"steps": 4})


def test_a_misspelt_parameter_is_reported_before_any_work(coin, tmp_path):
    model, fallen = load(coin, tmp_path)
    with pytest.raises(InputError, match="chance"):
        abm.sweep(model, grid={"chanse": [0.1]}, collapsed=fallen, steps=3, out=tmp_path / "study")
    assert not (tmp_path / "study").exists()


def test_the_commands_take_a_file_and_a_class(coin, tipwatch):
    Path("study.toml").write_text(STUDY.format(file=coin))
    assert tipwatch("sweep", "study.toml", "--out", "study", "--workers", 1).status == 0
    row = files.load("study/summary.csv").iloc[1]
    assert row["collapse_probability"] == pytest.approx(1 - 0.6**3, abs=0.09)

    options = ["--collapsed=fallen", "--steps=3", "--runs=400", "--parameter=chance=0.4", "--workers=1", "--seed"]
    done = tipwatch("simulate", f"{coin}:Coin", *options, row["seed"])
    assert done.status == 0, done.err
    assert files.load("runs.nc")["collapsed"].mean() == pytest.approx(row["collapse_probability"])
