"""The manual's examples run in processes of their own, since a registry lasts as long as its process."""

import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest
import tifffile

import cellmotion as cm

PAGE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def install(folder, name, entry_points):
    """What pip leaves of a package."""
    (record := folder / f"{name}-1.0.dist-info").mkdir()
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    lines = [f"[{group}]\n" + "".join(f"{k} = {v}\n" for k, v in own.items()) for group, own in entry_points.items()]
    (record / "entry_points.txt").write_text("".join(lines))


def test_the_manuals_detector_and_analysis(tmp_path):
    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    detector, analysis = blocks("python")
    (tmp_path / "bright_patches.py").write_text(detector)
    install(tmp_path, "bright_patches", tomllib.loads(blocks("toml")[0])["project"]["entry-points"])
    install(tmp_path, "broken", {"cellmotion.detectors": {"broken": "no_such_module:Detector"}})
    for line in blocks("sh")[0].splitlines():
        done = python("-m", *shlex.split(line))
        assert done.returncode == 0, done.stderr
    settings = json.loads((tmp_path / "results/run.json").read_text())["settings"]
    assert (settings["detector"], settings["blur"], settings["level"] > 100) == ("bright-patches", 2, True)
    for name in "tracks.csv", "labels.tif":
        assert (tmp_path / "results" / name).read_bytes() == (tmp_path / "again" / name).read_bytes()
    assert (
        cm.evaluate(tmp_path / "results/tracks.csv", tmp_path / "example/truth.csv", radius=5).scores["precision"] > 0.9
    )

    assert float(python("-c", analysis).stdout) == pytest.approx(1, abs=0.3)
    assert "Area covered by cells." in (tmp_path / "measured/report.html").read_text("utf-8")
    assert (tmp_path / "measured/covered_area.csv").exists()

    repeat = "-m", "cellmotion", "run", "again/run.json", "--out", "again"
    assert "already holds" in python(*repeat).stderr
    (tmp_path / "bright_patches.py").write_text(detector.replace("> self.level", "> 1.1 * self.level"))
    assert "already holds" not in python(*repeat).stderr
    assert "cannot be loaded from no_such_module" in python(*repeat, "--detector", "broken").stderr
    with pytest.raises(cm.InputError, match=r"no detector 'bright-patches'.*install or register"):
        cm.run(tmp_path / "results/run.json", tmp_path / "without")


class Brightest(cm.detectors.Detector):
    name = "brightest"
    column_types: ClassVar = {"reach": cm.Column("length")}

    step: int = cm.setting(1, "As the linker has one too.")

    def find(self, channels, aspect):
        place = np.unravel_index(channels[0].argmax(), channels.shape[1:])
        return cm.detectors.FrameDetections(np.array([place]), {"reach": np.array([self.step])})


def test_a_setting_with_another_steps_name_is_kept_apart(tmp_path, monkeypatch):
    monkeypatch.setattr("cellmotion.detection.registry.DETECTORS._added", {})
    cm.detectors.register(Brightest)
    tifffile.imwrite(tmp_path / "m.tif", np.eye(36, dtype=np.uint8)[:5].reshape(5, 6, 6))
    cm.run(tmp_path / "m.tif", tmp_path / "out", detector=Brightest(step=6), pixel_size=0.5)
    again = cm.run(tmp_path / "out/run.json", tmp_path / "again")
    assert again.tracks.measured["reach"].tolist() == [3] * 5
    relinked = cm.run(tmp_path / "out/run.json", tmp_path / "out", min_length=2)
    assert cm.run(relinked.folder / "run.json", tmp_path / "third").tracks.measured["reach"].tolist() == [3] * 5
    with pytest.raises(cm.InputError, match="of another step"):
        cm.run(tmp_path / "m.tif", tmp_path / "out", detector="brightest", step=2)


@pytest.mark.parametrize(
    ("found", "message"),
    [
        (np.zeros((1, 2)), "must return FrameDetections"),
        (cm.detectors.FrameDetections(labels=np.ones((6, 6), int)), "gives_outlines"),
        (cm.detectors.FrameDetections(np.zeros((2, 2)), {"score": np.ones(3)}), "for every cell"),
    ],
)
def test_a_faulty_detector_is_told_what_to_mend(found, message):
    class Faulty(cm.detectors.Detector):
        name = "faulty"

        def find(self, channels, aspect):
            return found

    with pytest.raises(cm.InputError, match=message):
        cm.detect(np.zeros((6, 6)), detector=Faulty())


def test_an_instance_runs_without_being_registered(tmp_path):
    tifffile.imwrite(tmp_path / "m.tif", np.eye(36, dtype=np.uint8)[:5].reshape(5, 6, 6))
    assert cm.run(tmp_path / "m.tif", tmp_path / "out", detector=Brightest()).summary["detections"] == 5
