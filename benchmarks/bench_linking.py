import tempfile
import time
from pathlib import Path

import neutrophils
import pandas as pd
from composites import DIAMETERS, composite
from harness import command, data, figure, figures, seconds, versus, yardstick
from inputs import crowd

import cellmotion as cm
from cellmotion.linking.registry import LINKERS

PEER_ERRORS = {"myoblasts": 8.4, "carcinoma": 11.4, "epidermis": 9.4, "fibroblasts": 2.56, "noisy": 3.01}
SURE = 0.96, 0.97


def auto_accuracy():
    """no options; the peer is the best of trackpy and laptrack, tuned against the truth"""
    for name, peer in PEER_ERRORS.items():
        started = time.perf_counter()
        tracks = cm.link(data() / "linking" / f"{name}.detections.csv").to_dataframe()
        took = time.perf_counter() - started
        scores = yardstick().links(tracks, pd.read_csv(data() / "linking" / f"{name}.truth.csv"))
        figures(name, scores | {"peer": peer, "seconds": took})
    for least in 0, *SURE:
        tracks = {name: cm.link(neutrophils.points(name), min_confidence=least) for name in neutrophils.names()}
        figures(f"neutrophils, confidence {least}", neutrophils.scores(tracks))
    for linker in "auto", "viterbi-mlt", "feature-weighted":
        tracks = {
            n: cm.link(neutrophils.points(n), masks=neutrophils.masks(n), linker=linker) for n in neutrophils.names()
        }
        figures(f"neutrophils with masks, {linker}", neutrophils.scores(tracks))
    truth = cm.synth(size=(120, 250, 250), count=400, frames=30, step=(2, 9), mitosis=0.015).truth
    table = truth.to_dataframe()[["frame", "z", "y", "x"]]
    for linker in "auto", "crocker-grier":
        scores = cm.evaluate(cm.link(table, linker=linker), truth).scores
        figures(f"simulated 3D, {linker}", {name: scores[name] for name in ("link_errors", "division_f1")})


def from_pixels():
    """the bundled detector, then auto; the peers have 11.6 and 35.6 link errors"""
    for name, diameter in DIAMETERS.items():
        tracks = cm.link(cm.detect(movie := composite(name) / "movie.tif"), images=movie).to_dataframe()
        figures(name, yardstick().movie(tracks, pd.read_csv(composite(name) / "truth.csv"), diameter / 2))


def auto_speed():
    """1,800 cells in 1344 x 1024"""
    from laptrack import LapTrack

    table = crowd(frames=32)
    peer = LapTrack(cutoff=15**2, gap_closing_cutoff=15**2, splitting_cutoff=15**2)
    theirs = seconds(lambda: peer.predict_dataframe(table, ["y", "x"], "frame"))
    versus("32 frames", seconds(lambda: cm.link(table, workers=1)), "laptrack", theirs)
    with tempfile.TemporaryDirectory() as scratch:
        for frames in 128, 556:  # the second is a million points
            crowd(frames).to_csv(Path(scratch) / "points.csv", index=False)
            wall, peak = command("link", Path(scratch) / "points.csv", "--out", Path(scratch) / "tracks.csv")
            figures(f"{frames} frames, command line", {"seconds": wall, "MB": peak})


def linker_speed():
    """on distance scores: the largest neutrophil series, and 128 frames of 1,800 cells"""
    series, table = neutrophils.points("S01"), crowd()
    for name in LINKERS.names[1:]:
        small, large = (seconds(lambda p=p, n=name: cm.link(p, linker=n, workers=1), 1) for p in (series, table))
        figures(name, {"series_s": small, "crowd_s": large})
    options = {"linker": "viterbi-mlt", "max_distance": 30, "cut_threshold": 0, "workers": 1}
    figure("viterbi-mlt at reach 30 with no cut", seconds(lambda: cm.link(table, **options), 0), "s")


def seven_trackers():
    """Yiu's trackers on the neutrophils; each half of the series is scored by a network trained on the other"""
    names, models = neutrophils.names(), {}
    for half in 0, 1:
        taught = names[half::2]
        masks, tracks = ([get(name) for name in taught] for get in (neutrophils.masks, neutrophils.annotated))
        models |= dict.fromkeys(names[1 - half :: 2], cm.train(masks, tracks, target="links", seconds=45))
    trackers = {
        "KDE": {"scorer": "kde", "linker": "greedy"},
        "DeLTA": {"scorer": "unet", "linker": "greedy", "daughters": True},
        "Hungarian": {"scorer": "distance", "linker": "hungarian"},
    } | {
        name: {"scorer": "unet", "linker": name}
        for name in ("viterbi", "viterbi-mlt", "viterbi-slt", "feature-weighted")
    }
    for label, options in trackers.items():
        tracks = {
            name: cm.link(
                neutrophils.points(name),
                masks=neutrophils.masks(name),
                scorer_model=models[name] if options["scorer"] == "unet" else None,
                **options,
            )
            for name in names
        }
        figures(label, neutrophils.scores(tracks))
    _viterbi_with_cuts_from_the_other_half(names, models)
    figures(
        "viterbi-mlt on points alone",
        neutrophils.scores({n: cm.link(neutrophils.points(n), linker="viterbi-mlt") for n in names}),
    )
    for name in "viterbi_mlt", "delta", "hungarian":
        published = pd.read_csv(data() / "neutrophils" / "published" / f"{name}.csv")
        figures(f"published {name}", yardstick().neutrophils(published, neutrophils.truth()))
    figures("laptrack, as recorded", {"lost10": 39.6, "FIT": 0.182, "FIO": 0.861, "TP": 0.524, "OP": 0.458})
    figures("trackpy, as recorded", {"lost10": 33.5, "FIT": 0.239, "FIO": 1.182, "TP": 0.438, "OP": 0.523})


def _viterbi_with_cuts_from_the_other_half(names, models):
    """Each half takes the lowest cut with which the other half is as pure as the published tracker is there."""
    published = pd.read_csv(data() / "neutrophils" / "published" / "viterbi_mlt.csv")
    cuts, chosen = (0.8, 0.9, 0.95, 0.97), {}
    tracks = {
        (name, cut): cm.link(
            neutrophils.points(name),
            linker="viterbi-mlt",
            masks=neutrophils.masks(name),
            scorer_model=models[name],
            cut_threshold=cut,
        )
        for name in names
        for cut in cuts
    }
    for half in 0, 1:
        others, truth = names[1 - half :: 2], neutrophils.truth()
        bar = yardstick().neutrophils(published, truth[truth.series.isin(others)])
        tried = {cut: neutrophils.scores({name: tracks[name, cut] for name in others}) for cut in cuts}
        good = [cut for cut, row in tried.items() if row["FIO"] <= bar["FIO"] and row["TP"] >= bar["TP"]]
        chosen |= dict.fromkeys(names[half::2], min(good, default=cuts[-1]))
    label = f"viterbi-mlt, cut tuned: {sorted(set(chosen.values()))}"
    figures(label, neutrophils.scores({name: tracks[name, cut] for name, cut in chosen.items()}))
