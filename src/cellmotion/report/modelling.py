"""The report of `fit`."""

from cellmotion.core.files import file_names
from cellmotion.core.readable import readable_row
from cellmotion.core.tracks import Tracks
from cellmotion.inference.conditions import DesignFit
from cellmotion.inference.ranking import Ranking
from cellmotion.inference.result import Fit
from cellmotion.plots.basic import histogram
from cellmotion.plots.modelling import check_plot, parameter_plot
from cellmotion.plots.tracks import track_map
from cellmotion.report.page import Fact, Page, Picture, Section
from cellmotion.report.player import player_data

_VIEWS = {
    "window": "a window on a larger system",
    "box": "a whole system in a box",
    "followed": "cells that were followed wherever they went",
}


def fit_page(ranking: Ranking, data: Tracks, simulated: Tracks) -> Page:
    """Of the best model, with the others' ranks if there are any."""
    fit = ranking.fits[ranking.best]
    sections = [_parameters(fit), _beside_simulation(fit, data, simulated)]
    if len(ranking.fits) > 1:
        text = "For the simulations of each fitted model, the share that the ranking takes for each."
        confusion = Section("How often the models are confused", text, table=ranking.confusion.reset_index())
        sections = [Section("Ranking", ranking.verdict, table=ranking.table), confusion, *sections]
    facts = [Fact(row["parameter"], row["estimate"], row["status"]) for row in map(readable_row, fit.rows())]
    facts.append(Fact("p of the check", fit.check and fit.check.p))
    subtitle = "A fitted model. The animation is a simulation at the estimate."
    return Page(fit.model.name, subtitle, sections, facts, player_data(simulated, None))


def _parameters(fit: Fit) -> Section:
    import pandas as pd

    pictures = [
        Picture(f"posterior_{tag}", name, histogram(values, name, "samples"))
        for (name, values), tag in zip(fit.samples.items(), file_names(fit.samples), strict=True)
    ]
    text = f"With 95% intervals, by the method '{fit.method}'. The tracks were taken for {_VIEWS[fit.details['view']]}."
    return Section("Parameters", text, table=pd.DataFrame(map(readable_row, fit.rows())), pictures=pictures)


def _beside_simulation(fit: Fit, data: Tracks, simulated: Tracks) -> Section:
    pictures = [
        Picture("data", "The data.", track_map(data)),
        Picture("simulation", "A simulation at the estimate.", track_map(simulated)),
    ]
    if (check := fit.check) is None:
        return Section("Data beside simulation", "The fit was not checked.", pictures=pictures)
    pictures.append(Picture("check", "The band holds 95% of the simulations.", check_plot(check), table=check.table))
    return Section("Data beside simulation", check.verdict, table=check.groups, pictures=pictures)


def design_fit_page(result: DesignFit, conditions: list[str]) -> Page:
    names = list(result.conditions["parameter"].unique())
    pictures = [
        Picture(f"parameter_{tag}", name, parameter_plot(result, name))
        for name, tag in zip(names, file_names(names), strict=True)
    ]
    calibration = result.calibration
    text = f"Means over replicates, with 95% intervals, in {calibration.length_label} and {calibration.time_label}."
    sections = [Section("Each condition", text, table=result.conditions, pictures=pictures)]
    if len(result.effects):
        shown = result.effects[["parameter", "condition", "difference", "low", "high", "p", "p_adjusted", "test"]]
        sections.append(Section("Differences", f"Each condition less {conditions[0]}.", table=shown))
    checks = [fit.check.fits for fit in result.fits.values() if fit.check]
    facts = [Fact("Movies", len(result.fits)), Fact("Movies that the model fits", sum(checks) if checks else None)]
    return Page(next(iter(result.fits.values())).model.name, "A model, fitted to each movie.", sections, facts)
