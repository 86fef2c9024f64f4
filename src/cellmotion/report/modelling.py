"""The report of `fit`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cellmotion.core.files import file_names
from cellmotion.core.tracks import Tracks
from cellmotion.inference.problem import Fit
from cellmotion.plots.basic import histogram
from cellmotion.plots.modelling import check_plot
from cellmotion.plots.tracks import track_map
from cellmotion.report.page import Fact, Page, Picture, Section
from cellmotion.report.player import player_data

if TYPE_CHECKING:
    import pandas as pd


def fit_page(fit: Fit, data: Tracks, simulated: Tracks, ranking: tuple[str, pd.DataFrame] | None) -> Page:
    import pandas as pd

    check = fit.check
    sections = (
        [Section("Ranking", f"{ranking[0]} A misfit near 1 is as good as the true model's.", table=ranking[1])]
        if ranking
        else []
    )
    posterior = [
        Picture(f"posterior_{tag}", name, histogram(values, name, "samples"))
        for (name, values), tag in zip(fit.samples.items(), file_names(fit.samples), strict=True)
    ]
    sections.append(
        Section(
            "Parameters",
            f"With 95% intervals, by the method '{fit.method}'.",
            table=pd.DataFrame(fit.rows()),
            pictures=posterior,
        )
    )
    pictures = [
        Picture("data", "The data.", track_map(data)),
        Picture("simulation", "A simulation at the estimate.", track_map(simulated)),
    ]
    verdict = "The fit was not checked."
    if check is not None:
        verdict = (
            "The model reproduces the data."
            if check.fits
            else f"The model does not reproduce the data, above all their {check.worst}."
        )
        pictures += [
            Picture(f"check_{name.replace(' ', '_')}", name.capitalize(), check_plot(check, name))
            for name in check.table["summary"].unique()
        ]
    sections.append(Section("Data beside simulation", verdict, pictures=pictures))
    facts = [Fact(name, value, fit.status[name]) for name, value in fit.estimate.items()] + [
        Fact("Misfit", check and check.misfit)
    ]
    return Page(
        fit.model.name,
        "A fitted model. The animation is a simulation at the estimate.",
        sections,
        facts,
        player_data(simulated, None),
    )
