"""Round a network to 8 bits and calibrate it: python training/finish.py nuclei|cells DATA IN.onnx OUT.onnx

The two logistic regressions of its card are fitted on whole real images, and on scenes that were not trained on.
"""

import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from recipes import RECIPES
from sklearn.linear_model import LogisticRegression
from specimens import Scene, Specimen, load
from tiles import WRONG_SCALE, batches

from cellmotion.detection.candidates import Candidates, evidence_of_one_cell
from cellmotion.network.export import to_model, to_network, with_card
from cellmotion.network.model import ModelCard, load_model
from cellmotion.network.prepare import prepare, resize_labels
from cellmotion.network.targets import UNKNOWN
from cellmotion.network.tiling import predict

RANGE_BATCHES = 30
SCENES = 300
WHOLE_IMAGES = 30
SIZE_ERRORS = (0.88, 1.0, 1.12)
LEAST_OVERLAP = 0.25
"""The intersection over union that a candidate needs with its cell."""
THRESHOLD = 0.45
"""With calibrated scores, F1 is highest at a threshold of half that F1 (Lipton, Elkan and Naryanaswamy 2014)."""

Judged = tuple[np.ndarray, np.ndarray]
"""Rows of evidence, and the truth of each."""


def whole_images(group: Path) -> list[Specimen]:
    """The validation images are few, so others join them. The network is too small to know those by heart."""
    return (load(group, validation=True) + load(group))[:WHOLE_IMAGES]


def at_several_sizes(specimens: list[Specimen], card: ModelCard) -> Iterator[tuple[np.ndarray, Scene]]:
    for specimen in specimens:
        for diameter in np.multiply(SIZE_ERRORS, card.network_diameter):
            (image,) = prepare(specimen.image[None], card.finds, diameter / specimen.diameter)
            yield image, Scene(image, [resize_labels(specimen.labels, image.shape)], diameter)


def true_cells(found: Candidates, scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """For each region: the true cell at its summit that it overlaps most, or 0, and their intersection over union."""
    count = len(found.score)
    labels, cell, overlap = found.regions.painted(np.arange(1, count + 1)), np.zeros(count, int), np.zeros(count)
    for number, layer in enumerate(scene.layers):
        under = layer[*found.regions.summit.T].clip(0)
        both = np.bincount(labels[np.r_[-2, under][labels] == layer], minlength=count + 1)[1:] * (under > 0)
        own = both / np.maximum(found.regions.area + np.bincount(layer.clip(0).ravel())[under] - both, 1)
        cell, overlap = np.where(own > overlap, under * len(scene.layers) + number, cell), np.maximum(own, overlap)
    return cell, overlap


def borders_judged(found: Candidates, scene: Scene, card: ModelCard) -> Judged:
    borders, cell = found.regions.borders(), true_cells(found, scene)[0]
    evidence = evidence_of_one_cell(found.regions, borders, found.maps, card.network_diameter)
    matters = (cell[borders.higher] > 0) & (found.regions.area[borders.lower] > 8)
    return evidence[matters], (cell[borders.lower] == cell[borders.higher])[matters]


def cells_judged(found: Candidates, scene: Scene, card: ModelCard) -> Judged:
    """Of the candidates in one true cell, only that with the highest peak is right."""
    cell, overlap = true_cells(found, scene)
    order, is_first = np.argsort(-found.regions.peak), np.zeros(len(cell), bool)
    is_first[order[np.unique(cell[order], return_index=True)[1]]] = True
    right = is_first & (overlap > LEAST_OVERLAP) & (abs(np.log(scene.diameter / card.network_diameter)) < WRONG_SCALE)
    matters = (found.score > 0) & (scene.layers[0][*found.regions.summit.T] != UNKNOWN)
    return found.evidence[matters], right[matters]


def fitted(judged: list[Judged]) -> list[float]:
    evidence, truth = map(np.concatenate, zip(*judged, strict=True))
    regression = LogisticRegression(C=10, fit_intercept=False, max_iter=2000).fit(evidence, truth)
    chance = regression.predict_proba(evidence)[:, 1]
    for low in np.arange(0, 1, 0.2):
        band = (chance >= low) & (chance < low + 0.2)
        print(f"{band.sum():6} have a chance of {chance[band].mean():.2f}, and {truth[band].mean():.2f} are true")
    return regression.coef_[0].round(3).tolist()


def main(name: str, data: str, trained: str, out: str) -> None:
    recipe = RECIPES[name]
    scenes = recipe.scenes(Path(data), np.random.default_rng(0), validation=True)
    source = batches(scenes, recipe.tile, recipe.batch, recipe.architecture.outputs)
    card = ModelCard(finds=name, network_diameter=scenes.diameter, threshold=THRESHOLD, trained_on=recipe.trained_on)
    network = to_network(load_model(trained), recipe.architecture)
    model = to_model(network, card, (image for image, _, _ in islice(source, RANGE_BATCHES)))
    specimens = [one for group in recipe.validated_on for one in whole_images(Path(data, group))]
    examples = [*at_several_sizes(specimens, card), *(scenes.draw() for _ in range(SCENES))]
    seen, card = [(predict(model, image[None]), image[None], scene) for image, scene in examples], model.card
    for field, judge in ("merge_weights", borders_judged), ("score_weights", cells_judged):
        print(field)
        card = card.replace(
            **{
                field: fitted(
                    [judge(Candidates.in_maps(maps, image, card), scene, card) for maps, image, scene in seen]
                )
            }
        )
    with_card(model.content, card).save(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
