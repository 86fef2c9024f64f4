"""Each how-to page runs as written, makes the files that it names, and finds the truth."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from assays import biased_walks, design_of
from cultures import scratched_film
from helpers import spots, undefined_columns

import cellmotion as cm

PAGES = Path(__file__).parents[2] / "docs" / "how-to"


def listed(rows, *columns):
    pd.DataFrame(rows, columns=["file", *columns, "replicate"]).to_csv("design.csv", index=False)


def scratch():
    wells = [(f"{name}{k}.tif", name, k) for name in ("control", "drug") for k in (1, 2)]
    for file, name, k in wells:
        widths = 220, 110 + k if name == "control" else 198 + k
        tifffile.imwrite(
            file, [scratched_film(frames=1, width=w, seed=w)[0][0] for w in widths], metadata={"axes": "TYX"}
        )
    listed(wells, "condition")
    yield
    closed = pd.read_csv("scratch/comparison/prism.csv").query("measure == 'percent_closed'")
    assert closed[["control", "drug"]].mean().tolist() == pytest.approx([49.3, 9.3], abs=2)


def chemotaxis():
    chambers = [(f"{name}{k}.csv", name, k) for name in ("control", "fmlp") for k in (1, 2, 3, 4)]
    for seed, (file, name, _) in enumerate(chambers):
        biased_walks(90, 0.5 * (name == "fmlp"), seed=seed).to_csv(file, index=False)
    listed(chambers, "condition")
    yield
    assert pd.read_csv("chemotaxis/direction.csv").query("p_adjusted < 0.05").condition.tolist() == ["fmlp"]


def proliferation():
    true = cm.synth(".", frames=24, size=(240, 240), count=14, mitosis=0.03, seed=1).truth
    yield
    assert pd.read_csv("growth/growth.csv").divisions.iloc[-1] == pytest.approx(len(true.mothers), rel=0.25)


def reporter():
    paths = np.mgrid[20:120:27, 20:120:27].reshape(2, -1).T + np.cumsum(
        np.random.default_rng(0).normal(0, 1, (14, 16, 2)), 0
    )
    frames = [[spots((125, 125), cells, 3.5, seed=t) for cells in (now, now[:t])] for t, now in enumerate(paths)]
    tifffile.imwrite(
        "movie.ome.tif", np.float32(frames), metadata={"axes": "TCYX", "Channel": {"Name": ["H2B", "GFP"]}}
    )
    yield
    on = pd.read_csv("reporter/traces.csv").query("state == 'on'")
    assert on.frame.value_counts().sort_index().loc[3:12].tolist() == list(range(3, 13))


def doses():
    levels = {"0": 0, "10 nM": 10, "30 nM": 30, "0.1 µM": 100, "0.3 µM": 300, "1 µM": 1000, "10 µM": 10_000}
    design = design_of(
        [
            {"dose": text, "replicate": k, "pace": 1 - 0.7 * dose / (dose + 100)}
            for text, dose in levels.items()
            for k in range(3)
        ]
    )
    for k, table in enumerate(design.file):
        table.to_csv(f"a{k}.csv", index=False)
    design.assign(file=[f"a{k}.csv" for k in design.index]).to_csv("design.csv", index=False)
    yield
    assert pd.read_csv("doses/dose_response.csv").ec50.item() == pytest.approx(100, rel=0.3)


@pytest.mark.parametrize("files", [scratch, chemotaxis, proliferation, reporter, doses])
def test_a_page(files, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, stages = (PAGES / f"{files.__name__}.md").read_text("utf-8"), files()
    next(stages)
    for line in re.findall(r"```sh\ncellmotion (.*)\n", text):
        status, _, messages = cli(*shlex.split(line))
        assert status == 0, messages
    named = re.findall(r"`(\w+/[\w/.]+)`", text)
    assert named
    assert not [name for name in named if not Path(name).exists()]
    assert not undefined_columns(tmp_path) - {"dose"}
    next(stages, None)
