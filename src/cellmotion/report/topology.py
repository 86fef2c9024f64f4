"""The report of `crocker`."""

import numpy as np

from cellmotion.plots.basic import curves
from cellmotion.plots.topology import NAMES, barcode_plot, complex_plot, crocker_difference, crocker_plot
from cellmotion.report.page import Fact, Page, Picture, Section
from cellmotion.topology.crocker import Crocker

HOW_TO_READ = (
    "At each time, cells nearer to each other than the scale are joined, and the colour counts the clusters or the "
    "loops around empty space that result. Level contours mean a steady arrangement, and contours that rise or "
    "fall mean that gaps between cells are opening or closing."
)


def crocker_page(results: dict[str, Crocker], subtitle: str) -> Page:
    first, pictures = next(iter(results.values())), []
    for dimension, kind in enumerate(NAMES[: len(first.betti)]):
        highest = max(one.betti[dimension].max(initial=0) for one in results.values())
        for k, (name, one) in enumerate(results.items()):
            pictures.append(
                Picture(
                    f"crocker_{kind}" + "_other" * k, f"The {kind} of {name}.", crocker_plot(one, dimension, highest)
                )
            )
        if len(results) == 2:
            difference = crocker_difference(first, list(results.values())[1], dimension)
            pictures.append(Picture(f"crocker_{kind}_difference", "The second less the first.", difference))
    sections = [Section("CROCKER plots", HOW_TO_READ, pictures=pictures)]
    scale = float(first.scales[np.argmax(first.betti[1].sum(axis=0))])
    for k, (name, one) in enumerate(results.items()):
        middle, clouds, tag = len(one.frames) // 2, one.clouds, "_other" * k
        series = dict(zip(NAMES, one.mean_homology, strict=False))
        details = [
            Picture(
                f"complex{tag}",
                f"Frame {one.frames[middle]} at scale {scale:.3g} {clouds.unit}: white areas inside are loops.",
                complex_plot(clouds.points[middle], scale, clouds.unit),
            ),
            Picture(
                f"barcode{tag}", "Its barcode: the scales over which each feature lasts.", barcode_plot(one, middle)
            ),
            Picture(
                f"mean_homology{tag}",
                "The mean over all scales.",
                curves(clouds.times, series, f"time ({clouds.time_unit})", "mean homology"),
            ),
        ]
        sections.append(Section(name, pictures=details))
    facts = [
        Fact("Frames", len(first.frames)),
        Fact("Points in a frame", int(np.median([len(c) for c in first.clouds.points]))),
    ]
    return Page(" and ".join(results), subtitle, sections, [*facts, Fact("Most loops at", scale, first.clouds.unit)])
