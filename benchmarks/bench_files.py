import tempfile
from pathlib import Path

import pandas as pd
from harness import figures, seconds, versus
from inputs import FULL_SIZE

import cellmotion as cm


def tables():
    """a million rows of our own CSV, both sides on every core; then 100,000 rows in each format"""
    tracks = cm.synth(**FULL_SIZE, frames=560, count=1800, pixel_size=0.9, frame_interval=10).truth
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "tracks.csv"
        for name, table in (
            ("all columns", tracks.to_dataframe()),
            ("four short ones in frame order", tracks.to_dataframe().iloc[:, :4].round(2)),
        ):
            (table if name == "all columns" else table.sort_values("frame")).to_csv(path, index=False)
            versus(
                f"read, {name}",
                seconds(lambda: cm.read_tracks(path)),
                "pandas.read_csv",
                seconds(lambda: pd.read_csv(path)),
            )
        part = tracks.take(tracks.frame < 56)
        for name in "a.csv", "a.parquet", "a.xlsx", "a.geff", "a.xml", "challenge":
            out = Path(scratch) / name
            write = seconds(lambda out=out: cm.write_tracks(part, out), 0)
            figures(name, {"write_s": write, "read_s": seconds(lambda out=out: cm.read_tracks(out), 0)})
