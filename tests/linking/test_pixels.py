"""Linking with outlines and images, on drawn movies in which the right lineage is plain."""

import numpy as np
import pandas as pd
import pytest
from helpers import links_of, walkers, yardstick
from scipy import ndimage

import cellmotion as cm
from cellmotion.core.runs import Runs
from cellmotion.linking.pixels.overlaps import shared_pixels

SIDE, FRAMES, RADIUS = 300, 24, 7.0


def cell(place, frames=range(FRAMES), velocity=(0, 0), radius=RADIUS, light=100.0, **more):
    """Rows to draw. Any of the looks may be a list, with a value for each frame."""
    frames = np.array(frames)
    y, x = (np.array(place) + np.outer(frames - frames[0], velocity)).T
    return pd.DataFrame({"frame": frames, "y": y, "x": x, "radius": radius, "light": light, "score": 0.99} | more)


def bystanders():
    """Cells that only jiggle, along the top and the bottom."""
    rng = np.random.default_rng(0)
    return [
        cell((y, x), radius=RADIUS * rng.lognormal(0, 0.08), light=100 * rng.lognormal(0, 0.3))
        for y in (20, 50, 280)
        for x in range(20, SIDE, 29)
    ]


def film(*cells, seed=0):
    """Points with outlines, and the movie. A row with `seen` = 0 is drawn and not outlined; one with `light` = 0 the
    reverse. Rows with the same `blob` share an outline."""
    rng, rows = np.random.default_rng(seed), pd.concat([*bystanders(), *cells], ignore_index=True)
    rows[["y", "x"]] += rng.normal(0, 0.6, (len(rows), 2))
    rows = rows.reindex(columns=[*rows.columns[:6], "seen", "blob", "green"])
    images, labels = np.zeros((FRAMES, 2, SIDE, SIDE), np.float32), np.zeros((FRAMES, SIDE, SIDE), np.int32)
    y, x = np.ogrid[:SIDE, :SIDE]
    rows["label"] = rows.blob.add(10_000).fillna(pd.Series(rows.index + 1)).astype(int)
    for row in rows.itertuples():
        inside = (y - row.y) ** 2 + (x - row.x) ** 2 < row.radius**2
        images[row.frame, int(row.green == 1)][inside] += row.light
        if row.seen != 0:
            labels[row.frame][inside] = row.label
    images = ndimage.gaussian_filter(images, (0, 0, 0.7, 0.7)) + rng.normal(20, 2, images.shape).astype(np.float32)
    movie = cm.open_movie(images, axes="TCYX")
    found = cm.detect(cm.Labels.from_frames(labels), detector="masks", images=movie)
    score = rows.groupby("label").score.first()[found.label].to_numpy()
    measured = {**found.measured, "score": score}
    columns = {"frame": found.frame, "position": found.position, "calibration": found.calibration}
    return cm.Detections(**columns, measured=measured, labels=found.labels), movie


def tracked(*cells, **options):
    """The tracks, and a table of those in the middle of the field."""
    found, movie = film(*cells)
    tracks = cm.link(found, images=movie, **options)
    table = tracks.to_dataframe()
    return tracks, table[table.y.between(70, 260)]


def division(place, frame, dark=0, light=100.0):
    """A mother that condenses, and two daughters of half her light, who show after `dark` frames."""
    shrink = np.r_[np.ones(frame - 1), 0.7, 0.7]
    mother = cell(place, range(frame + 1), radius=RADIUS * shrink, light=light / shrink**2, green=int(dark > 0))
    later = range(frame + 1 + dark, FRAMES)
    grow = np.minimum(0.55 + 0.04 * np.arange(len(later)), 0.75)
    brightness = np.minimum(15 + 6 * np.arange(len(later)), 70) if dark else light / 2 / grow**2
    return [mother] + [
        cell(np.add(place, (0, 6 * side)), later, (0, 0.3 * side), RADIUS * grow, brightness) for side in (-1, 1)
    ]


def test_shared_pixels_equal_a_count_pixel_by_pixel():
    a, b = np.random.default_rng(0).integers(5, size=(2, 9, 6)).repeat(3, axis=2)
    b = np.roll(b, 1, axis=1)
    first, second, count = shared_pixels(Runs.of(a), Runs.of(b))
    table = np.zeros((4, 4))
    table[first, second] = count
    assert table.tolist() == [[((a == i) & (b == j)).sum() for j in range(1, 5)] for i in range(1, 5)]


def test_a_division_is_found_and_has_a_probability():
    tracks, middle = tracked(*division((120, 80), 10), *division((200, 200), 14))
    mothers = middle[middle.fate == "division"]
    assert len(tracks.mothers) == 2
    assert sorted(mothers.frame) == [10, 14]
    assert (mothers.fate_confidence > 0.9).all()


def test_a_cell_that_fades_in_beside_another_is_no_daughter():
    late = range(10, FRAMES)
    newcomers = [cell((150, x + 15), late, radius=6, light=10 + 5 * np.arange(len(late))) for x in range(40, 260, 50)]
    tracks, middle = tracked(*(cell((150, x)) for x in range(40, 260, 50)), *newcomers)
    assert not tracks.mothers
    assert middle.origin.value_counts()[["appears", "first frame"]].tolist() == [5, 5]


def test_cells_that_meet_and_part_get_their_own_outlines_and_do_not_divide():
    blob = np.where(np.abs(np.arange(FRAMES) - 12) <= 2, 1, np.nan)
    pair = [
        cell((150 + 4 * side, 150 - 36 * side), velocity=(0, 3 * side), light=100 + 30 * side, blob=blob)
        for side in (-1, 1)
    ]
    tracks, middle = tracked(*pair)
    assert not tracks.mothers
    assert middle.groupby("track").size().tolist() == [FRAMES] * 2
    for (_, own), true in zip(sorted(middle.groupby("track"), key=lambda one: one[1].y.mean()), pair, strict=True):
        assert np.abs(own[["y", "x"]].to_numpy() - true[["y", "x"]].to_numpy()).max() < 3.5
        assert own.area.tolist() == [(tracks.labels[row.frame] == row.label).sum() for row in own.itertuples()]
        assert own.area.max() < 1.2 * np.pi * RADIUS**2


def test_a_cell_in_two_pieces_is_one_cell():
    frames = [frame for frame in range(FRAMES) if frame != 9]
    pieces = [cell((150, 150 + 3.5 * side), [9], radius=5.2, score=0.8) for side in (-1, 1)]
    tracks, middle = tracked(cell((150, 150), frames), *pieces)
    assert middle.frame.tolist() == list(range(FRAMES))
    assert middle.area.min() > 0.8 * np.pi * RADIUS**2
    assert len(np.unique(tracks.labels[9][130:170, 130:170])) == 2


def test_a_missed_cell_is_found_in_the_image_and_not_interpolated():
    swerving = cell((150, 100), velocity=(0, 2), seen=np.arange(FRAMES) != 11)
    swerving.loc[11, "y"] += 3
    tracks, middle = tracked(swerving)
    (row,) = middle[middle.detection.isna()].itertuples()
    assert (row.frame, row.filled) == (11, False)
    assert (row.y, row.x) == pytest.approx((153, 122), abs=1.8)
    assert row.cell_mean_0 == pytest.approx(95, abs=12)
    assert (tracks.labels[11] == row.label).sum() == row.area == pytest.approx(np.pi * RADIUS**2, rel=0.1)


def test_time_chooses_among_weak_detections():
    weak_once = cell((150, 100), score=np.where(np.arange(FRAMES) == 7, 0.2, 0.99))
    _, middle = tracked(weak_once, cell((200, 200), [7], light=0, score=0.5), cell((120, 220), [12]))
    assert middle.groupby("track").size().tolist() == [FRAMES, 1]
    assert middle.detection.notna().all()


def test_daughters_may_be_dark_for_some_frames():
    places = [(y, x) for y in (100, 165, 230) for x in (50, 120, 190, 255)]
    rows = [row for k, place in enumerate(places) for row in division(place, 5 + k % 6, dark=5 + k % 2)]
    tracks, middle = tracked(*rows)
    assert len(tracks.mothers) == len(places)
    first = middle.drop_duplicates("track").set_index("track")
    daughters = first[first.origin == "division"]
    assert np.abs(daughters[["y", "x"]].to_numpy() - first.loc[daughters.parent, ["y", "x"]].to_numpy()).max() < 10


def test_a_track_ends_at_the_edge_in_death_or_is_lost():
    dying = cell((120, 80), range(14), radius=RADIUS * np.r_[np.ones(12), 0.7, 0.55], light=np.r_[[100] * 12, 150, 200])
    leaving, vanishing = cell((170, 270), range(12), (0, 3)), cell((220, 150), range(15))
    _, middle = tracked(dying, leaving, vanishing)
    assert middle[middle.fate != ""].sort_values("y").fate.tolist() == ["death", "edge", "lost"]


def test_corrections_hold_against_the_pixels():
    found, movie = film(*division((120, 80), 10))
    tracks = cm.link(found, images=movie)
    mother, daughter = (tracks.detection[rows[0]] for rows in tracks.lineage_links)
    never = pd.DataFrame({"source": [mother], "target": [daughter], "link": "never"})
    assert (mother, daughter) not in links_of(cm.link(found, images=movie, corrections=never))
    assert not cm.link(found, images=movie, division_rate=0).mothers


@pytest.mark.parametrize("linker", ["auto", "feature-weighted"])
def test_looks_tell_apart_cells_that_position_cannot(linker):
    table = walkers(cells=60, frames=16, step=9, side=280)
    table[["y", "x"]] = 10 + np.abs(np.abs(table[["y", "x"]] - 280) - 280)  # reflected at the walls
    light = np.random.default_rng(0).uniform(20, 250, (60, 3))
    images = np.zeros((16, 3, SIDE, SIDE), np.float32)
    y, x = np.ogrid[:SIDE, :SIDE]
    for row in table.itertuples():
        images[row.frame][:, (y - row.y) ** 2 + (x - row.x) ** 2 < 16] = light[row.cell_number, :, None]
    true, points = (
        links_of(table.assign(track=table.cell_number)),
        table[["id", "frame", "y", "x"]].assign(diameter=6.0),
    )
    blind, seeing = (
        len(links_of(cm.link(points, linker=linker, images=movie)) ^ true)
        for movie in (None, cm.open_movie(images, axes="TCYX"))
    )
    assert seeing < blind / 2.5


def test_images_of_other_frames_or_of_another_size_are_refused():
    frames = cm.synth(frames=8, size=(96, 96), count=5).movie
    found = cm.detect(frames, frames="::2")
    with pytest.raises(cm.InputError, match="with the `frames` that they were found in"):
        cm.link(found, images=frames)
    with pytest.raises(cm.InputError, match="Give their own movie"):
        cm.link(found, images=np.zeros((4, 50, 96), np.uint8))


def test_keratinocytes_divide_as_they_are_seen_to(data):
    folder = data / "movies" / "keratinocytes"
    table = cm.link(cm.detect(folder), images=folder, min_length=10).to_dataframe()
    mothers = table[table.fate == "division"]
    assert {6, 14, 15, 43, 49, 70} <= set(mothers.frame)
    assert mothers.frame.between(23, 24).sum() == 1
    assert yardstick(data).lineage(table.astype({"parent": float}), folder)["divisions"] == 8


def plain_division(place, frame):
    """With no change of looks at all."""
    later = range(frame + 1, FRAMES)
    daughters = [cell(np.add(place, (0, 6 * side)), later, (0, 0.5 * side), RADIUS / np.sqrt(2)) for side in (-1, 1)]
    return [cell(place, range(frame + 1)), *daughters]


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("with_images", [True, False])
def test_where_no_clumps_form_a_split_needs_no_look_of_its_own(count, with_images):
    found, movie = film(*(row for k in range(count) for row in plain_division((150, 45 + 70 * k), 6 + 3 * k)))
    assert len(cm.link(found, images=movie if with_images else None).mothers) == count


def test_a_demanded_division_is_sure_and_adds_no_cell():
    found, movie = film(cell((150, 150)), cell((150, 170), range(10, FRAMES), light=30))
    mother, *daughters = found.id[(np.abs(found.position[:, 0] - 150) < 5) & np.isin(found.frame, [9, 10])]
    must = pd.DataFrame({"source": mother, "target": daughters, "link": "must"})
    tracks = cm.link(found, images=movie, corrections=must, min_confidence=0.9)
    assert (len(tracks.mothers), len(tracks)) == (1, len(found))


def test_a_clump_of_unlike_cells_is_no_third_cell():
    blob = np.where(np.isin(np.arange(FRAMES), [11, 12]), 1, np.nan)
    pair = [
        cell((150 + 6 * side, 150 - 34.5 * side), velocity=(0, 3 * side), light=200 + 40 * side, blob=blob)
        for side in (-1, 1)
    ]
    _, middle = tracked(*pair)
    assert middle.groupby("track").size().tolist() == [FRAMES] * 2
    assert not middle.filled.any()


def test_a_model_from_a_movie_without_divisions_does_not_forbid_them(tmp_path):
    tracked(cell((150, 150)), save_link_model=tmp_path / "model.json")
    cells = [one for k in range(4) for one in division((150, 50 + 60 * k), 8 + k)]
    assert len(tracked(*cells, link_model=tmp_path / "model.json")[0].mothers) == 4


def test_lone_cells_that_split_have_divided_even_where_clumps_part_more_often():
    cells = []  # dark ones, as in transmitted light
    for k in range(4):  # with no sign of mitosis
        place, later = (90, 45 + 70 * k), range(15 + k % 2, FRAMES)
        cells.append(cell(place, range(later.start), radius=8.5))
        cells += [cell(np.add(place, (0, 7 * side)), later, (0, 0.3 * side), radius=6) for side in (-1, 1)]
    for k in range(8):
        apart = np.where(np.arange(FRAMES) % 6 == 2 + k % 3, 3, 8)
        blob = np.where(apart == 3, 100 * k + np.arange(FRAMES), np.nan)
        pair = [cell((170 + 60 * (k // 4), 45 + 70 * (k % 4)), radius=6.5, blob=blob) for _ in range(2)]
        cells += [one.assign(x=one.x + side * apart) for one, side in zip(pair, (-1, 1), strict=True)]
    tracks, table = tracked(*(one.assign(light=-18.0) for one in cells))
    assert table[table.track.isin(tracks.mothers)].groupby("track").y.mean().round(-1).tolist() == [90] * 4


def test_a_lone_division_is_found_although_another_cell_is_lost_far_away():
    assert len(tracked(*plain_division((150, 60), 10), cell((200, 250), range(3)))[0].mothers) == 1
