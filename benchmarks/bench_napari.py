"""The napari plugin, in a real window. Without a screen, start with xvfb-run."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile
from harness import SkippedError, figure

import cellmotion as cm


def _need_a_screen():
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        raise SkippedError("there is no screen")


def napari_speed():
    """1,000 frames of 1344 x 1024 with 1,000 nuclei: until the picture, or the preview, is drawn"""
    _need_a_screen()
    import napari
    from qtpy.QtWidgets import QApplication

    frames = list(cm.synth(frames=4, size=(1024, 1344), count=1000).movie)
    with tempfile.TemporaryDirectory() as folder:
        path, shape = Path(folder) / "long.tif", (1000, *frames[0].shape)
        tifffile.imwrite(
            path,
            (frames[k % 4] for k in range(1000)),
            shape=shape,
            dtype=frames[0].dtype,
            imagej=True,
            metadata={"axes": "TYX"},
        )
        viewer = napari.Viewer()

        def timed(action, is_busy=lambda: False):
            started = time.perf_counter()
            action()
            while QApplication.processEvents() or is_busy():
                time.sleep(0.005)
            viewer.screenshot(flash=False)
            return time.perf_counter() - started

        timed(lambda: None)
        figure("opening, with all imports", timed(lambda: viewer.open(path, plugin="cellmotion")), "s")
        panel = viewer.window.add_plugin_dock_widget("cellmotion")[1]
        times = []
        for frame in range(100, 800, 100):
            timed(lambda frame=frame: viewer.dims.set_current_step(0, frame))
            times.append(timed(panel.tracking.preview_button.click, lambda: panel.tasks.is_busy))
        figure("first preview", times[0], "s")
        figure("later previews, median", np.median(times[1:]), "s")
        viewer.close()


def napari_start(repeats=4):
    """a new process until its window shows, with the plugin's manifest found and with it hidden"""
    _need_a_screen()
    code = (
        "import sys, importlib.metadata as m; found = m.distributions\n"
        "m.distributions = lambda **k: (d for d in found(**k) if d.name != sys.argv[1])\n"
        "import napari, npe2; viewer = napari.Viewer()\n"
        "assert ('cellmotion' in npe2.PluginManager.instance()) == (sys.argv[1] == 'none'); viewer.close()"
    )
    times = {"none": [], "cellmotion": []}
    for hidden in list(times) * repeats:
        started = time.perf_counter()
        subprocess.run([sys.executable, "-c", code, hidden], check=True, capture_output=True)
        times[hidden].append(time.perf_counter() - started)
    for name, own in zip(("with the plugin", "without"), times.values(), strict=True):
        figure(name, statistics.median(own), "s")
