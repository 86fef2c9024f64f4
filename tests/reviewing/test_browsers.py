import io
import shutil

import numpy as np
import pytest
from PIL import Image
from serving import served

import cellmotion as cm


@pytest.fixture
def open_review(browser, out):
    faults, context = [], browser.new_context(viewport={"width": 1366, "height": 640})  # 768, less a browser's bars
    with served(out) as server:

        def open_():
            page = context.new_page()
            page.on("pageerror", faults.append)
            page.goto(server.address)
            page.evaluate("playerReady.then(() => 0)")
            return page

        yield open_
        context.close()
    assert not faults


def press(page, key, edits):
    page.keyboard.press(key)
    page.wait_for_function("(edits) => review.status.edits === edits && !review.isBusy", arg=edits)


def find(page, track, frame):
    """By the keyboard alone."""
    page.keyboard.press("/")
    page.keyboard.type(f"{track}\n")
    for key in ["Home", *["ArrowRight"] * frame]:
        page.keyboard.press(key)
    page.wait_for_function("(frame) => player.index === frame && player.wanted === frame", arg=frame)


def test_editing_from_end_to_end(open_review, out):
    page, before = open_review(), cm.read_tracks(out / "tracks.csv")
    overflow = "[...document.querySelectorAll('html, button, canvas')].filter((one) => !one.closest('.list'))"
    assert page.evaluate(f"{overflow}.every((one) => one.getBoundingClientRect().bottom <= 640)")
    assert page.evaluate("document.documentElement.scrollWidth") == 1366
    assert page.inner_text("#asked") == "Does cell 3 end here?"
    assert page.locator("#strip canvas").count() == 7
    press(page, "1", 1)
    assert "✓ End · cell 3 · frame 4" in page.inner_text("#queue")
    assert len(cm.Editor(out).tracks.ids) == len(before.ids) - 1

    find(page, 5, 6)
    press(page, "Shift+C", 2)
    assert page.evaluate("player.cells.tracks.get(5).cells.length") == 6
    press(page, "z", 1)
    assert page.evaluate("player.cells.tracks.get(5).cells.length") == 10
    press(page, "Shift+Z", 2)

    find(page, 6, 2)
    press(page, "Shift+X", 3)
    page.click("#fit")
    box, (y, x) = page.locator("#view").bounding_box(), before.pixels[(before.track == 6) & (before.frame == 2)][0]
    scale = min(box["width"] / 260, box["height"] / 200)
    page.mouse.click(
        box["x"] + box["width"] / 2 + (x + 0.5 - 130) * scale, box["y"] + box["height"] / 2 + (y + 0.5 - 100) * scale
    )
    press(page, "Shift+A", 4)
    assert page.evaluate("player.frame.outlines.size") == np.sum(before.frame == 2)

    page.reload()
    page.locator("#progress", has_text="4 edits").wait_for()
    page.click("#teach")
    page.locator("#lesson", has_text="cellmotion train").wait_for()
    page.keyboard.press("Escape")
    page.click("#finish")
    page.locator("#said a").wait_for()
    after = cm.read_tracks(out / "tracks.csv")
    assert [np.sum(after.track == one) for one in (3, 5, 6)] == [10, 6, 0]
    assert after.pixels[(after.track == after.track.max()) & (after.frame == 2)][0] == pytest.approx([y, x], abs=1)


def test_a_second_tab_catches_up_and_overwrites_nothing(open_review, out):
    first, second = open_review(), open_review()
    find(first, 1, 0)
    press(first, "Shift+X", 1)
    find(second, 2, 0)
    press(second, "Shift+X", 1)
    assert "Another tab" in second.inner_text("#said")
    assert second.evaluate("[1, 2].map((id) => player.cells.tracks.has(id))") == [False, True]
    find(second, 2, 0)
    press(second, "Shift+X", 2)
    assert not {1, 2} & set(cm.Editor(out).tracks.ids)


def test_frames_come_at_full_size_and_contrast_brightens_them(out):
    with served(out) as server:
        plain, bright = (Image.open(io.BytesIO(server.ask(f"picture/9?channels=0&gain={gain}")[1])) for gain in (1, 2))
    assert plain.size == (260, 200)
    assert np.median(bright) == pytest.approx(2 * np.median(plain), abs=2)


def test_firefox_opens_plays_and_edits(out, tmp_path):
    from marionette_driver import Wait
    from marionette_driver.marionette import Marionette

    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not on PATH")
    with served(out) as server:
        firefox = Marionette(bin=program, headless=True, port=0, gecko_log=str(tmp_path / "firefox.log"))

        def wait_for(name, condition):
            Wait(firefox, 60).until(lambda _: condition(firefox.find_element("id", name).text))

        try:
            firefox.start_session()
            firefox.navigate(server.address)
            wait_for("asked", lambda text: text == "Does cell 3 end here?")
            firefox.find_element("id", "play").click()
            wait_for("clock", lambda text: text != "Frame 0")
            firefox.find_element("id", "view").send_keys("1")
            wait_for("said", lambda text: text.startswith("Saved: join"))
        finally:
            firefox.cleanup()
    assert np.sum(cm.Editor(out).tracks.track == 3) == 10
