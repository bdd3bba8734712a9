import json

import networkx as nx
import numpy as np
import pytest

from tipwatch.visualization.app import geometry
from tipwatch.visualization.app.games.presets import PRESETS
from tipwatch.visualization.app.games.run import games_form, start_game


def played(preset, generations, **changes):
    run = start_game(games_form(PRESETS[preset].entries | changes))
    while run.model.steps < generations and not run.ended:
        run.step()
    return run


@pytest.mark.parametrize(
    ("preset", "generations", "changes", "share", "within"),
    [
        ("nowak_may", 300, {}, 0.318, 0.02),
        ("fermi", 1000, {}, 0.395, 0.04),
        ("santos_pacheco", 1000, {}, 0.8, 0.3),
        ("santos_pacheco", 600, {"network": "lattice"}, 0, 0.02),
        ("ohtsuki", 500, {}, 1, 0.1),
        ("ohtsuki", 500, {"matrix": "C: 2 -1\nD: 3 0"}, 0, 0.2),
        ("public_goods", 800, {}, 0.5, 0.04),
        ("rock_paper_scissors", 200, {"n": "10000"}, 1 / 3, 0.05),
        ("partner_switching", 500, {}, 1, 0.02),
        ("partner_switching", 500, {"rate": "0"}, 0, 0.1),
    ],
)
def test_a_preset_shows_what_its_note_says(preset, generations, changes, share, within):
    first = played(preset, generations, **changes).table().iloc[:, 0]
    assert first.iloc[len(first) * 2 // 3 :].mean() == pytest.approx(share, abs=within)


def test_the_kaleidoscope_is_symmetric():
    cells = played("kaleidoscope", 40).model.strategies.reshape(99, 99)
    assert cells.sum() > 500
    np.testing.assert_array_equal(cells, np.rot90(cells))


def test_the_newcomers_network_thins_out_under_defectors():
    table = played("newcomers", 8000).table()
    assert table["mean_degree"][table["C"] > 0.95].mean() > 2 * table["mean_degree"][table["C"] < 0.05].mean()


def test_weights_and_direction_reach_the_picture():
    graph = nx.DiGraph([("a", "b", {"weight": 1}), ("b", "c", {"weight": 9}), ("c", "a", {"weight": 4})])
    drawn = json.loads(geometry.drawing(graph))
    assert (drawn["directed"], drawn["links"], np.argsort(drawn["widths"]).tolist()) == (
        True,
        [0, 1, 1, 2, 2, 0],
        [0, 2, 1],
    )


def test_a_lattice_is_an_image_of_the_exported_model(server, visit):
    tab = visit(server, "any-game")
    tab.check_playback("Generation 0")
    tab.choose("Classic result", "Rock, paper, scissors")
    tab.enter("Agents", 1600)
    tab.shows("Your own settings[\\s\\S]*Generation 0. Rock")
    tab.press("Play")
    tab.shows("Generation \\d\\d")
    model = tab.check_export().model
    tab.picture(showing=f"Generation {model.steps}.")
    greens = tab.page.locator(".tw-network canvas:visible").evaluate(
        """canvas => {
            const cell = Math.min(canvas.width, canvas.height) / 40, pen = canvas.getContext("2d");
            const { width, height } = canvas;
            const green = (x, y) => pen.getImageData(width / 2 + x * cell, height / 2 + y * cell, 1, 1).data[1];
            return Array.from({ length: 1600 }, (_, node) => green(node % 40 - 19.5, Math.floor(node / 40) - 19.5));
        }"""
    )
    assert len(set(greens)) == len(set(zip(greens, model.strategies, strict=True))) == 3

    for label, bad, good, words in [
        ("Payoffs", "A: 1 2\nB: 3", "A: 1 2\nB: 3 0", "“Payoffs” gives 'B' 1 numbers"),
        ("Shares (%)", "60 60", "", "“Shares \\(%\\)” is '60 60'"),
    ]:
        tab.enter(label, bad)
        tab.refuses(words)
        tab.enter(label, good)
    tab.choose("Rule", "Birth-death")
    tab.choose("Updating", "All at once")
    tab.refuses("one node at a time")


def test_a_changing_network_is_drawn_as_it_is(server, visit):
    tab = visit(server, "any-game")
    tab.choose("Classic result", "Newcomers (Cavaliere and others 2012)")
    tab.shows("Generation 0. C 100")
    tab.press("Play")
    tab.shows("Generation \\d\\d")
    model = tab.check_export().model
    tab.picture(showing=f"Generation {model.steps}.")
    links = tab.page.locator(".tw-network:visible").evaluate("picture => picture.__vue__.graph.links")
    assert {*map(frozenset, np.reshape(links, (-1, 2)).tolist())} == {*map(frozenset, model.grid.G.edges)}
