"""The report of `fit`."""

from cellmotion.core.files import file_names
from cellmotion.core.readable import readable_row
from cellmotion.core.tracks import Tracks
from cellmotion.inference.ranking import Ranking
from cellmotion.inference.result import Fit
from cellmotion.plots.basic import histogram
from cellmotion.plots.modelling import check_plot
from cellmotion.plots.tracks import track_map
from cellmotion.report.page import Fact, Page, Picture, Section
from cellmotion.report.player import player_data


def fit_page(ranking: Ranking, data: Tracks, simulated: Tracks) -> Page:
    """Of the best model, with the others' ranks if there are any."""
    fit = ranking.fits[ranking.best]
    sections = [_parameters(fit), _beside_simulation(fit, data, simulated)]
    if len(ranking.fits) > 1:
        text = f"{ranking.verdict} A misfit near 1 is as good as the true model's."
        sections.insert(0, Section("Ranking", text, table=ranking.table))
    facts = [Fact(row["parameter"], row["estimate"], row["status"]) for row in map(readable_row, fit.rows())]
    facts.append(Fact("Misfit", fit.check and fit.check.misfit))
    subtitle = "A fitted model. The animation is a simulation at the estimate."
    return Page(fit.model.name, subtitle, sections, facts, player_data(simulated, None))


def _parameters(fit: Fit) -> Section:
    import pandas as pd

    pictures = [
        Picture(f"posterior_{tag}", name, histogram(values, name, "samples"))
        for (name, values), tag in zip(fit.samples.items(), file_names(fit.samples), strict=True)
    ]
    text = f"With 95% intervals, by the method '{fit.method}'."
    return Section("Parameters", text, table=pd.DataFrame(map(readable_row, fit.rows())), pictures=pictures)


def _beside_simulation(fit: Fit, data: Tracks, simulated: Tracks) -> Section:
    pictures = [
        Picture("data", "The data.", track_map(data)),
        Picture("simulation", "A simulation at the estimate.", track_map(simulated)),
    ]
    verdict = "The fit was not checked."
    if (check := fit.check) is not None:
        failed = f"The model does not reproduce the data, above all their {check.worst}."
        verdict = "The model reproduces the data." if check.fits else failed
        pictures += [
            Picture(f"check_{name.replace(' ', '_')}", name.capitalize(), check_plot(check, name))
            for name in check.table["summary"].unique()
        ]
    return Section("Data beside simulation", verdict, pictures=pictures)
