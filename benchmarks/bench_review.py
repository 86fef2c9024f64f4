"""Correcting tracks: how fast the page answers, and how far the queue leads."""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from composites import DIAMETERS, composite
from harness import figure, figures, yardstick
from reviewer import Reviewer

import cellmotion as cm

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from serving import served

MARKS = (50, 100, 200, 400, 600, 800, 1000)


def review_curve():
    """wrong links after so many questions; "by keys" never points at a cell"""
    for name, diameter in DIAMETERS.items():
        truth = pd.read_csv(composite(name) / "truth.csv")
        with tempfile.TemporaryDirectory() as scratch:
            folder = cm.run(composite(name) / "movie.tif", scratch).folder
            for points in True, False:
                (folder / "edits.jsonl").unlink(missing_ok=True)
                reviewer = Reviewer(editor := cm.Editor(folder), truth, diameter / 2, points)
                curve = {"estimated": editor.doubts().gain.sum(), "0": _wrong_links(editor, truth, diameter / 2)}
                for asked in range(1, MARKS[-1] + 1):
                    if (is_done := reviewer.step() is None) or asked in MARKS:
                        curve[str(asked)] = _wrong_links(editor, truth, diameter / 2)
                    if is_done:
                        break
                figures(name + " by keys" * (not points), curve)


def _wrong_links(editor, truth, radius):
    score = yardstick()
    found, true = map(score.edges, score.match(editor.tracks.to_dataframe(), truth, radius))
    return len(found ^ true)


_TIMED = """async (action) => {
    const started = performance.now();
    await eval(action);
    await new Promise(requestAnimationFrame);
    return (performance.now() - started) / 1000;
}"""


def review_speed():
    """128 frames of 1344 x 1024 with 1,000 cells, in Chromium: from the key to the drawn result, 20 times"""
    from playwright.sync_api import sync_playwright

    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        cm.synth(Path(scratch) / "made", frames=128, size=(1024, 1344), count=1000, mitosis=0.0005)
        folder = cm.run(Path(scratch) / "made" / "movie.tif", Path(scratch) / "out").folder
        with served(folder) as server:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(server.address)
            page.evaluate("playerReady.then(() => review.queue.drawn)")
            figure("cells", page.evaluate("player.cells.columns.x.length"))
            actions = {
                "a frame": "player.show(5 * K + 3)",
                "cut": "shown(review.edit('cut', [player.cells.before(cell), cell]))",
                "split": "shown(review.edit('split', [cell]))",
                "remove a track": "shown(review.edit('debris', [cell]))",
                "add and follow": "shown(review.edit('add', [[64, ...gone[K]]]))",
                "undo": "shown(review.edit('undo'))",
            }
            page.evaluate(_PREPARED)
            for task, action in actions.items():
                times = []
                for k in range(20):
                    page.evaluate("([k, task]) => prepare(k, task)", [k, task])
                    times.append(page.evaluate(_TIMED, action.replace("K", str(k))))
                figures(task, {"median_s": np.median(times), "worst_s": max(times)})


# An edit shows when the frame is drawn again. The cells that are added are those whose tracks were removed.
_PREPARED = """() => {
    window.gone = [];
    window.shown = (edit) => new Promise((done) => {
        window.edit = edit;
        player.addEventListener("frame", done, { once: true });
    });
    window.prepare = async (k, task) => {
        await window.edit;
        await review.queue.drawn;
        await player.show(64);
        window.cell = player.cells.inFrame[64].filter((one) => player.cells.before(one) >= 0)[37 * k + task.length];
        if (task === "remove a track") gone.push(player.cells.place(cell).reverse());
    };
}"""
