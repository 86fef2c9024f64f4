import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from cellmotion.cli.main import main
from cellmotion.plots import style

settings.register_profile(
    "quick", max_examples=40, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def coarse_figures():
    """Hundreds of reports are drawn, and most of that time goes into their pixels."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(style, "_DPI", 50)
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of reference data."""
    if not os.environ.get("CELLMOTION_DATA"):
        pytest.skip("CELLMOTION_DATA is not set")
    return Path(os.environ["CELLMOTION_DATA"])


@pytest.fixture
def cli(capsys):
    """Runs a command, and returns its exit status, output and messages."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_page(browser):
    """Opens a report, and fails the test on any script error or network request."""
    faults = []
    context = browser.new_context(viewport={"width": 1200, "height": 1000}, offline=True)

    def open_(path):
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith("http") and faults.append(request.url))
        page.goto(path.as_uri())
        page.evaluate("async () => { if (window.playerReady) await (await playerReady).show(0); }")
        return page

    yield open_
    context.close()
    assert not faults
