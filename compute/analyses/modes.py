"""The principal modes of an atlas: the ways in which its subjects differ most."""

from pathlib import Path

import numpy as np

from compute.analyses.child import Drawn, ScoredResult, Stored
from compute.analyses.inquiry import Atlas, inquiry
from compute.analyses.questions import RelatedSettings
from compute.analyses.results import Analysis
from compute.progress import Observer, Progress, unobserved
from compute.shapes.cohort import Table
from compute.statistics.permutations import members_of
from compute.statistics.space import generalisation, mode_momenta
from compute.statistics.validation import MOST_LEFT_OUT_IN_TURN

_SAVED_MODES, _SAVED_SIGMAS, _FOLDS = 3, 2, 10


class ModesSettings(RelatedSettings):
    pass


class ModesResult(ScoredResult):
    curves = (*ScoredResult.curves, "compactness", "generalisation")
    mean = Stored()  # (point, axis)
    modes = Stored()  # (mode, point, axis), of unit norm
    generalisation = Stored()
    """(mode,): the share of held-out subjects' variance that the modes up to each explain."""

    @property
    def compactness(self) -> np.ndarray:
        return self.explained.cumsum()

    def along(self, mode: int, sigmas: float) -> np.ndarray:
        """The momenta that lie so many standard deviations from the mean."""
        return self.mean + sigmas * self.scores[:, mode].std(ddof=1) * self.modes[mode]

    @property
    def conclusion(self) -> str:
        needed = int(np.searchsorted(self.compactness, 0.9))
        return (
            f"The first mode explains {self.explained[0]:.0%} of the variance. The first "
            f"{needed + 1} of {len(self.modes)} explain at least 90%, and "
            f"{self.generalisation[needed]:.0%} in subjects that were held out."
        )

    @property
    def method(self) -> str:
        related = self.related
        together = f", keeping specimens with the same '{related}' together" if related else ""
        return (
            "Principal modes of the initial momenta were computed in the metric of the deformation "
            "kernel (Vaillant et al., 2004). Their generalisation was measured by cross-validation "
            f"in {self.summary['folds']} folds{together}."
        )

    def shapes(self) -> dict[str, Drawn]:
        return {
            f"mode_{mode + 1}_{side}_{_SAVED_SIGMAS}sd": Drawn(self.shape(self.along(mode, sigmas)))
            for mode in range(len(self.modes))[:_SAVED_MODES]
            for side, sigmas in (("minus", -_SAVED_SIGMAS), ("plus", _SAVED_SIGMAS))
        }


def modes(
    atlas: Atlas,
    out: Path | str,
    settings: ModesSettings | None = None,
    observe: Observer = unobserved,
    *,
    table: Table | None = None,
) -> ModesResult:
    settings = settings or ModesSettings()
    with inquiry("modes", atlas, out, settings, table) as asked:
        observe(Progress("Finding the modes"))
        chosen = asked.everyone(settings.related)
        momenta, blocks = asked.momenta(chosen), chosen.blocks
        scores = asked.embed(momenta)
        if len(chosen) > MOST_LEFT_OUT_IN_TURN:
            blocks = asked.rng.permutation(blocks.max() + 1)[blocks] % _FOLDS
        folds = members_of(blocks)
        arrays = {
            "mean": momenta.mean(axis=0),
            "modes": mode_momenta(momenta, scores),
            "scores": scores,
            "generalisation": generalisation(scores, folds),
        }
        summary = {"modes": scores.shape[1], "folds": len(folds)}
        return asked.answer(ModesResult, chosen, arrays, summary)


ANALYSIS = Analysis("modes", "Modes", ModesSettings, ModesResult, modes, "atlas")
