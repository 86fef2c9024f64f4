"""Writes one small file of each kind that users store: python tools/write_stored.py tests/stored/version-N

Run it with a release on the path, and commit the folder. tests/test_stored.py opens it in every later release.
`expected.json` holds what that release made of them. Figures and reports are left out, as nothing reads them.
"""

import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np

import cellmotion as cm
from cellmotion.detection.learning import recipes

out = Path(sys.argv[1]).resolve()
shutil.rmtree(out, ignore_errors=True)
expected = {}

scene = {"frames": 6, "size": (72, 88), "count": 12, "diameter": 10, "pixel_size": 0.5, "frame_interval": 4}
rows = ["file,condition,replicate"]
for name, step, seed in ("slow", 1, 1), ("fast", 3, 2):
    filmed = cm.synth(out / name, **scene, step=step, mitosis=0.06, seed=seed)
    rows.append(f"{name}/movie.tif,{name},1")
(out / "design.csv").write_text("\n".join(rows) + "\n")
experiment = cm.run(out / "design.csv", out / "experiment", detector="blob")
expected["effects"] = experiment.comparison.effects["difference"].tolist()

(out / "settings.toml").write_text('detector = "masks"\nimages = "fast/movie.tif"\n\n[link]\nmin-length = 2\n')
tracks = cm.run(out / "fast/masks.tif", out / "first", settings=out / "settings.toml").tracks
ends = ",".join(f"{tracks.frame[k]},{tracks.position[k, 0]},{tracks.position[k, 1]}" for k in (0, 1))
(out / "corrections.csv").write_text(f"frame,y,x,next_frame,next_y,next_x,link,length_unit\n{ends},never,µm\n")
shutil.rmtree(out / "first")
result = cm.run(
    out / "fast/masks.tif", out / "results", settings=out / "settings.toml", corrections=out / "corrections.csv"
)
expected["summary"] = {name: result.summary[name] for name in ("tracks", "divisions", "median_speed")}
for name in "tracks.parquet", "tracks.xlsx", "tracks.geff", "tracks.xml", "challenge":
    cm.write_tracks(result.tracks, out / "tables" / name)
shutil.make_archive(out / "tables/tracks.geff", "zip", out / "tables/tracks.geff")
shutil.rmtree(out / "tables/tracks.geff")
expected["tuned"] = cm.tune(
    out / "results/points.csv", filmed.truth, out / "tuned.toml", linker="greedy", trials=8
).settings

# The usual network with fewer maps, to keep the file small.
usual = recipes.RECIPES["default"]
narrow = usual.card.replace(architecture=usual.card.architecture.replace(widths=(8, 12, 16)))
recipes.RECIPES["default"] = type(usual)(**vars(usual) | {"card": narrow})
lesson = cm.synth(**scene | {"size": (160, 160), "count": 60, "frames": 4}, seed=3)
cm.train(lesson.movie, lesson.masks, start="scratch", seconds=25).save(out / "detector.onnx")
expected["detected"] = cm.detect(out / "fast/movie.tif", model=out / "detector.onnx", frames=1).position.tolist()
cm.train(lesson.movie, lesson.truth, target="links", masks=lesson.masks, seconds=20).save(out / "links.onnx")
pixels = {"masks": out / "fast/masks.tif", "images": out / "fast/movie.tif"}
scored = cm.link(out / "results/points.csv", linker="hungarian", scorer_model=out / "links.onnx", **pixels)
expected["scored"] = scored.track[np.argsort(scored.detection)].tolist()

cm.classify(out / "experiment/movies.csv", out / "classes", permutations=2)
labelled = cm.classify(out / "results/tracks.csv", model=out / "classes/classifier.json")
expected["p_fast"] = labelled["p_fast"].tolist()

cm.simulate("brownian", agents=20, frames=6).to_dataframe().drop(columns=["vy", "vx"]).to_csv(
    out / "walk.csv", index=False
)
expected["D"] = cm.fit(out / "walk.csv", "brownian", simulations=120, bank=out / "bank.npz", check=False).estimate["D"]

for page in (Path(cm.__file__).parents[2] / "docs").glob("tutorial-*.md"):
    blocks = re.findall(r"```(?:sh|python)\n.*?```\n", page.read_text("utf-8"), re.DOTALL)
    (out / page.name).write_text("\n".join(blocks), "utf-8")

(out / "expected.json").write_text(json.dumps(expected) + "\n")
for folder in list(out.rglob("figures")):
    shutil.rmtree(folder)
for path in [*out.rglob("*.html"), *out.rglob("*.jpg"), *out.glob("slow/[tm][ra]*"), *out.glob("classes/*.csv")]:
    path.unlink()
for path in [*out.rglob("*.json"), *out.rglob("*.toml")]:
    path.write_text(path.read_text().replace(str(out), "FOLDER"))
