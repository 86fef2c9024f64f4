"""What the overlap of two outlines says of a link, beyond what its length says."""

from dataclasses import dataclass

import numpy as np

from cellmotion.core.vectors import norms
from cellmotion.linking.auto import priors
from cellmotion.linking.auto.candidates import CandidateLinks
from cellmotion.linking.auto.fitting import Rate, thinned


@dataclass(frozen=True)
class Covering:
    """log gain = logit p(link | length, overlap) - logit p(link | length), which by Bayes' rule is the likelihood ratio
    of the overlap at that length. It matters for long or crawling cells, whose centres jump while their bodies stay."""

    by_length: Rate
    by_both: Rate

    @classmethod
    def start(cls) -> Covering:
        return cls(Rate.start(0.5, {}), Rate.start(0.5, {}))

    @staticmethod
    def _covariates(links: CandidateLinks, rows: np.ndarray) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        assert links.cells.overlaps is not None
        length, share = (
            np.log1p(norms(links.step[rows])),
            links.cells.overlaps.of(links.source[rows], links.target[rows]),
        )
        by_length = {"length": 2 * length, "length squared": length**2}
        return by_length, by_length | {"overlap": 3 * np.sqrt(share)}

    def log_gain(self, links: CandidateLinks) -> np.ndarray:
        gain = np.zeros(len(links))
        if links.cells.overlaps is not None and self.by_both.coefficients.get("overlap", 0) > 0:
            by_length, by_both = self._covariates(links, rows := np.flatnonzero(links.misses == 0))
            gain[rows] = self.by_both.log_odds(by_both) - self.by_length.log_odds(by_length)
        return priors.OVERLAP_WEIGHT * gain.clip(-priors.MOST_OVERLAP_EVIDENCE, priors.MOST_OVERLAP_EVIDENCE)

    def refit(self, links: CandidateLinks, moves: np.ndarray) -> Covering:
        if links.cells.overlaps is None or not len(rows := np.flatnonzero(links.misses == 0)):
            return self
        rows = rows[thinned(2 * len(rows))]
        inputs = zip((self.by_length, self.by_both), self._covariates(links, rows), strict=True)
        return Covering(*(rate.refit(covariates, moves[rows], np.ones(len(rows))) for rate, covariates in inputs))
