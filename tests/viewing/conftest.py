"""A real napari window, on a screen of its own."""

import os
import shutil
import subprocess
import time

import pytest


@pytest.fixture(scope="session")
def window(tmp_path_factory):
    if not shutil.which("Xvfb"):
        pytest.skip("Xvfb is not on PATH")
    # Qt ends the process if its screen goes first, so the screen ends by itself, after its last client.
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1500x1000x24", "-nolisten", "tcp", "-terminate"]
    screen = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    settings = tmp_path_factory.mktemp("napari") / "settings.yaml"
    os.environ |= {"DISPLAY": f":{screen.stdout.readline().strip()}", "NAPARI_CONFIG": str(settings)}
    import napari

    viewer = napari.Viewer()
    viewer.window.resize(1400, 950)
    yield viewer
    viewer.close()


@pytest.fixture
def viewer(window, monkeypatch, tmp_path):
    """Fails the test on any exception in a slot, which Qt would only print."""
    faults = []
    monkeypatch.setattr("sys.excepthook", lambda _, error, __: faults.append(error))
    monkeypatch.setenv("HOME", str(tmp_path))
    yield window
    window.layers.clear()
    window.dims.ndisplay = 2
    if faults:
        raise faults[0]


@pytest.fixture
def panel(viewer):
    dock, made = viewer.window.add_plugin_dock_widget("cellmotion", "Track cells")
    yield made
    made.tasks.cancel()
    made.tracking.stop_review()
    viewer.window.remove_dock_widget(dock)
    made.deleteLater()


@pytest.fixture
def wait(panel):
    """Lets the window work until the panel is idle, or until something else holds."""
    from qtpy.QtWidgets import QApplication

    def until(holds=lambda: not panel.tasks.is_busy):
        deadline = time.monotonic() + 300
        while QApplication.processEvents() or not holds():
            assert time.monotonic() < deadline, panel.tasks.log.toPlainText()
            time.sleep(0.01)
        return panel.tasks.log.toPlainText()

    return until


@pytest.fixture
def screenshot(viewer, tmp_path):
    """The canvas. The whole window is saved too, into CELLMOTION_SCREENSHOTS if that is set."""
    from qtpy.QtWidgets import QApplication

    def take(name):
        for _ in range(5):
            QApplication.processEvents()
        folder = os.environ.get("CELLMOTION_SCREENSHOTS", tmp_path)
        viewer.screenshot(f"{folder}/{name}.png", canvas_only=False, flash=False)
        return viewer.screenshot(flash=False)[..., :3].astype(int)

    return take
