"""Linking the points of one movie."""

from dataclasses import replace
from typing import Annotated, Self

from pydantic import Field

from cellmotion.core.clock import Clock
from cellmotion.core.detections import Detections
from cellmotion.core.keywords import OneOf
from cellmotion.core.settings import Settings, group, setting
from cellmotion.linking.base import Linked, Linker
from cellmotion.linking.cleanup import Cleanup
from cellmotion.linking.evidence import Evidence
from cellmotion.linking.fates import without_fates
from cellmotion.linking.registry import DEFAULT_LINKER, LINKERS, SCORERS
from cellmotion.linking.scorers.base import Scorer


class LinkingStep(Settings):
    """The linker, its scorer, and what is done to the tracks afterwards."""

    linker: Annotated[Linker, OneOf(LINKERS)] = Field(
        default_factory=LINKERS[DEFAULT_LINKER], description=f"Default: {DEFAULT_LINKER}."
    )
    scorer: Annotated[Scorer | None, OneOf(SCORERS, implied=True)] = setting(None, "Default: the linker's own.")
    cleanup: Cleanup = group(Cleanup)

    def resolved(self, linker: Linker) -> Self:
        """With a linker whose settings were estimated, and with what is usual for it."""
        fill_gaps = linker.fills_gaps if self.cleanup.fill_gaps is None else self.cleanup.fill_gaps
        return self.replace(linker=linker, cleanup=self.cleanup.replace(fill_gaps=fill_gaps))

    def apply(self, points: Detections, evidence: Evidence, clock: Clock | None = None) -> Linked:
        linked = self.linker.link(without_fates(points).canonical(), self.scorer, evidence)
        return replace(linked, tracks=self.resolved(self.linker).cleanup.apply(linked.tracks, clock))
