import signal
import threading
from contextlib import suppress
from http.client import HTTPException
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
import tifffile
from helpers import BLOB, spots
from serving import served

import cellmotion as cm


def test_it_answers_only_its_own_page_and_only_about_these_results(out):
    (out.parent / "private.html").write_text("private")
    (out / "link.html").symlink_to(out.parent / "private.html")
    with served(out) as server:
        address = urlsplit(server.address)
        assert address.hostname == "127.0.0.1"
        assert server.ask("data")[0] == server.ask("data", Origin=f"http://{address.netloc}")[0] == 200
        assert server.ask("data", Host=f"example.org:{address.port}")[0] == 403
        assert (
            server.ask("edit", {"revision": 0, "edit": "remove", "places": [0]}, Origin="http://example.org")[0] == 403
        )
        for body in {"revision": 0}, {"revision": 0, "edit": "melt"}, {"revision": 0, "edit": "add", "places": ["x"]}:
            assert server.ask("edit", body)[0] in (400, 404)
        server.address = server.address.removesuffix("0/")
        assert server.ask("results/report.html")[0] == 200
        for name in "../private.html", "%2e%2e/private.html", "link.html", str(out.parent / "private.html"), "run.json":
            assert server.ask(f"results/{name}")[0] == 404
        server.address = f"http://{address.netloc}/"
        assert server.ask("")[0] == server.ask("guess/0/data")[0] == 403
    assert not (out / "edits.jsonl").exists()


@pytest.mark.parametrize("moment", [0.05, 0.3])
def test_a_kill_loses_no_edit_that_was_answered(out, moment):
    answered, revision, before = 0, 0, len(cm.Editor(out).tracks.observed())
    with served(out) as server, suppress(OSError, HTTPException):
        for cell in range(before - 1):
            revision = server.ask("edit", {"revision": revision, "edit": "remove", "places": [cell]})[1]["revision"]
            if (answered := answered + 1) == 1:
                threading.Timer(moment, server.process.kill).start()
    assert answered > 0
    assert before - len(cm.Editor(out).tracks.observed()) in (answered, answered + 1)


def test_stopping_the_review_of_an_experiment_updates_its_comparison(tmp_path, open_page):
    rng, grid = np.random.default_rng(0), np.mgrid[20:100:27, 20:100:27].reshape(2, -1).T
    design = pd.DataFrame({"file": [f"{k}.tif" for k in range(4)], "condition": list("aabb"), "replicate": [1, 2] * 2})
    for name in design.file:
        frames = [
            spots((95, 95), now, seed=t) for t, now in enumerate(grid + np.cumsum(rng.normal(0, 1, (5, 9, 2)), axis=0))
        ]
        tifffile.imwrite(tmp_path / name, np.float32(frames), imagej=True, metadata={"axes": "TYX"})
    design.to_csv(tmp_path / "design.csv", index=False)
    out = cm.run(tmp_path / "design.csv", tmp_path / "out", measures="count", **BLOB).folder
    with served(out) as server:
        assert server.ask("")[1].count(b'class="card"') == 4
        assert server.ask("2/edit", {"revision": 0, "edit": "debris", "places": [0]})[0] == 200
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait() == 0
    assert pd.read_csv(out / "movies.csv").tracks.tolist() == [9, 9, 8, 9]
    assert pd.read_csv(out / "comparison" / "effects.csv").difference.tolist() == [-0.5]
    page = open_page(out / "2" / "report.html")
    page.click("text=All movies")
    assert page.url == (out / "index.html").as_uri()
