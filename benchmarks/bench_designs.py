"""The assays and designs: false alarms, coverage, real movies and speed."""

import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from harness import command, data, figure, figures, seconds

import cellmotion as cm
from cellmotion.physiology.cycles import cycle_lengths, sister_likeness, sister_pairs
from cellmotion.study.courses import trends
from cellmotion.study.doses import DoseCurve
from cellmotion.study.effects import directions_of, effects_of
from cellmotion.study.factors import two_way_tests

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from assays import biased_walks, culture, with_dead_cells

STUDIES = 500


def _means(rng, cells, spreads=1.0):
    """Means with no effect. `cells` lists (condition, replicate), and each replicate has its own level."""
    table = pd.DataFrame(cells, columns=["condition", "replicate"]).astype(str)
    level = table.replicate.map({name: rng.normal(0, 1.5) for name in table.replicate.unique()})
    return table.assign(measure="fmi_parallel", value=(level + rng.normal(size=len(table))) * spreads)


def null_designs():
    """500 studies of each kind with no effect: percent with a false alarm, and whose intervals all hold the truth"""
    rng, names = np.random.default_rng(0), list("abcde")
    shared = list(product(names, range(4)))
    own = [(name, f"{name}{k}") for name, k in shared]
    kinds = {
        "Dunnett": (own, 1.0, False),
        "Dunnett by replicate": (shared, 1.0, False),
        "a control twice as spread": (own, np.repeat([2, 1, 1, 1, 1], 4), False),
        "a drug three times as spread": (own, np.repeat([1, 1, 1, 1, 3], 4), False),
        "random replicates, 4 missing": ([cell for k, cell in enumerate(shared) if k % 5 != 2], 1.0, True),
    }
    for kind, (cells, spreads, is_random) in kinds.items():
        found = [effects_of(_means(rng, cells, spreads), names, is_random) for _ in range(STUDIES)]
        alarms, held = zip(
            *(((one.p_adjusted < 0.05).any(), (one.low * one.high < 0).all()) for one in found), strict=True
        )
        figures(kind, {"false alarms": 100 * np.mean(alarms), "held": 100 * np.mean(held)})
    levels = {f"{a}{b}": (a, b) for a, b in product("xy", "uvw")}
    crossed = list(product(levels, range(3)))
    for kind, cells in {
        "shared": crossed,
        "unshared": [(c, f"{c}{k}") for c, k in crossed],
        "split plot": [(c, f"{c[0]}{k}") for c, k in crossed],
    }.items():
        p = np.array([two_way_tests(_means(rng, cells), "ab", levels, False).p for _ in range(STUDIES)])
        figures(
            f"two factors, {kind}",
            dict(zip(("first", "second", "interaction"), 100 * (p < 0.05).mean(axis=0), strict=True)),
        )
    directions = pd.concat(directions_of(_means(rng, own[:4])) for _ in range(STUDIES))
    figures(
        "direction",
        {
            "false alarms": 100 * (directions.p < 0.05).mean(),
            "held": 100 * (directions.low * directions.high < 0).mean(),
        },
    )

    def wandering():
        return pd.concat(_means(rng, own[:8]).assign(time=t) for t in range(8)).assign(
            value=lambda table: table.groupby("replicate").value.cumsum()
        )

    figure(
        "trends of wandering courses",
        100 * np.mean([effects_of(trends(wandering()), names[:2], False).p[0] < 0.05 for _ in range(STUDIES)]),
        "%",
    )
    chambers = (cm.read_tracks(biased_walks(bias=0, cells=20, frames=4, seed=seed)) for seed in range(4 * STUDIES))
    rayleigh = [cm.analyses.Chemotaxis(gradient=0).run(tracks, None).summary["rayleigh_p"] for tracks in chambers]
    figure("Rayleigh, in 2,000 chambers", 100 * np.mean(np.array(rayleigh) < 0.05), "%")


def assay_intervals():
    """percent of the 95% intervals that hold the truth, and of flat dose series that are given an effect"""
    rng, dose, days = (
        np.random.default_rng(0),
        np.tile([0, 0.01, 0.03, 0.1, 0.3, 1, 3, 10], 3),
        list(np.repeat(list("abc"), 8)),
    )

    def curve(span):
        return DoseCurve.fit(
            dose, span * dose / (dose + 0.2) + np.repeat(rng.normal(size=3), 8) + rng.normal(size=24), days
        )

    for span in 5, 15:
        curves = [curve(span) for _ in range(300)]
        held = [not (one.low > 0.2 or one.high < 0.2) for one in curves]
        figures(
            f"EC50, effect {span} times the noise",
            {"held": 100 * np.mean(held), "given": 100 * np.mean([one.ec50 > 0 for one in curves])},
        )
    figure("no effect of the dose", 100 * np.mean([curve(0).p < 0.05 for _ in range(300)]), "%")
    cycles, sisters = [], []
    for seed in range(150):
        tracks = cm.read_tracks(culture(cells=25, frames=110, cycle=60, loss=0.003, seed=seed))
        _, low, high = cycle_lengths(tracks)[1]
        cycles.append(not (low > 60 or high < 60))
        values = np.sqrt(0.6) * rng.normal(size=(len(pairs := sister_pairs(tracks)), 1)) + np.sqrt(0.4) * rng.normal(
            size=pairs.shape
        )
        likeness = sister_likeness(np.arange(pairs.size).reshape(-1, 2), {"": values.ravel()}).iloc[0]
        sisters.append(likeness.low < 0.6 < likeness.high)
    figures("proliferation", {"median cycle": 100 * np.mean(cycles), "sisters": 100 * np.mean(sisters)})


def still_cells():
    """the share that moves, where 0 or 40% are dead"""
    for kind, options in {
        "persistent": {},
        "Brownian": {"P": 0},
        "16 frames": {"frames": 16},
        "Brownian, 16 frames": {"P": 0, "frames": 16},
    }.items():
        figures(
            kind,
            {
                f"{dead:.0%}": cm.analyze(with_dead_cells(dead, cells=500, **options)).summary()["moving_share"]
                for dead in (0, 0.4)
            },
        )


def real_assays():
    """FUCCI on the keratinocytes and melanoma, and the doubling time of growing"""
    movies = data() / "movies"
    channels = [cm.open_movie(movies / f"keratinocytes{name}") for name in ("", "_yellow", "_red")]
    stacked = cm.open_movie(np.array([[one.read(frame)[0] for one in channels] for frame in range(80)]), axes="TCYX")
    for name, movie, options, fucci in (
        ("keratinocytes", stacked, {"channel": 0}, "1,2"),
        ("melanoma", movies / "melanoma", {}, "red,green"),
    ):
        tracks = cm.link(cm.detect(movie, **options), images=movie)
        tables = cm.analyze(tracks, fucci=fucci).tables()
        order, changes, traces = list(tables["states"].state).index, tables["transitions"], tables["traces"]
        is_forward = changes.next_state.map(order) > changes.state.map(order)
        mothers = traces[traces.track.isin(tracks.mothers)].groupby("track").state.last()
        counts = {"transitions": changes["count"].sum(), "forward": changes["count"][is_forward].sum()}
        figures(name, counts | {"mothers": len(mothers), "in S/G2/M": (mothers == "S_G2_M").sum()})
        figures("  speed", dict(zip(tables["states"].state, tables["states"].speed, strict=True)))
    points = cm.detect(movies / "growing")
    summary, counts = cm.analyze(cm.link(points, images=movies / "growing")).summary(), np.bincount(points.frame)
    by_counts = (len(counts) - 3) / np.log2(counts[-3:].sum() / counts[:3].sum())
    figures("growing", {"doubling time": summary["doubling_time"], "from the first and last detections": by_counts})


def assay_speed():
    """`analyze` of 230,000 rows with a rule, a gradient, divisions, shapes, three reporters and FUCCI"""
    with tempfile.TemporaryDirectory() as scratch:
        (table := culture(cells=590, frames=100, cycle=30)).to_csv(path := Path(scratch) / "tracks.csv", index=False)
        options = {"keep": "duration >= 2", "gradient": "up", "fucci": "red,green", "ratio": "green/blue"}
        runs = [
            command("analyze", path, "--out", scratch, *(f"--{k}={v}" for k, v in options.items())) for _ in range(3)
        ]
        figures(
            f"{len(table):,} rows",
            {"command_s": min(runs)[0], "MB": min(runs)[1], "figures": len(list(Path(scratch).glob("*/*.svg")))},
        )
        figure("in Python, without files", seconds(lambda: cm.analyze(table, **options), 1), "s")
