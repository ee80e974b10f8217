"""Shape regressed on a measurement or on size, with adjustment for other columns."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from compute.analyses.child import Drawn, Sheet, Stored, p_text
from compute.analyses.columns import SIZE, are_dates, find_column
from compute.analyses.contrasts import MappedResult, Sides
from compute.analyses.inquiry import Atlas, inquiry
from compute.analyses.mapping import Mapper, require_estimable
from compute.analyses.questions import CovariateSettings
from compute.analyses.results import Analysis
from compute.preparation.settings import setting
from compute.progress import Observer, Progress, unobserved
from compute.shapes.cohort import Table
from compute.statistics.linear import Design, LinearTest
from compute.statistics.permutations import LEVEL, p_value

_RESCALED = (
    "The atlas keeps size, so its subjects were scaled to its template and registered again. "
    "Mere enlargement is then no effect."
)


class RegressSettings(CovariateSettings):
    on: str = setting(
        SIZE,
        "Variable",
        "A column of numbers, or size for the log of each shape's size.",
        picks="column",
    )


class RegressResult(MappedResult):
    """Its maps are per standard deviation of the variable."""

    values = Stored()  # (subject,): the variable
    scores = Stored()  # (subject,): along the fitted direction, so they flatter the fit
    mean = Stored()  # (point, axis)
    slope = Stored()  # (point, axis), per unit of the variable

    def at(self, value: float) -> np.ndarray:
        """The momenta that the model predicts, at the covariates' mean."""
        return self.mean + (value - self.values.mean()) * self.slope

    @property
    def sides(self) -> list[Sides]:
        step = f"{self.summary['deviation']:.3g} more {self.summary['variable']}"
        return [Sides("the mean shape", f"a shape with {step}")]

    @property
    def conclusion(self) -> str:
        summary = self.summary
        verdict = "changes" if summary["p_value"] <= LEVEL else "does not clearly change"
        left = " left by the covariates" if self.settings["adjust"] else ""
        return (
            f"Shape {verdict} with '{summary['variable']}' ({p_text(summary['p_value'])}), which "
            f"accounts for {summary['explained']:.1%} of the variance{left}."
        )

    def details(self, names: Sequence[str]) -> list[str]:
        return [f"  {self._extent(0)}"]

    @property
    def method(self) -> str:
        return (
            f"The initial momenta of {self.summary['subjects']} subjects were regressed linearly "
            f"on '{self.summary['variable']}' in the metric of the deformation kernel"
            f"{self._adjusted_for()}. {self._tested()}"
        )

    def tables(self, names: Sequence[str] | None = None) -> dict[str, Sheet]:
        scores = self._by_subject(names, {"fitted_score": self.scores})
        return {"scores": scores, "maps": self._map_sheet()}

    def shapes(self) -> dict[str, Drawn]:
        ends = zip(("lowest", "highest"), self.summary["range"], strict=True)
        return {end: Drawn(self.shape(self.at(value))) for end, value in ends} | self._map_shapes()


def regress(
    atlas: Atlas,
    out: Path | str,
    settings: RegressSettings | None = None,
    observe: Observer = unobserved,
    *,
    table: Table | None = None,
) -> RegressResult:
    settings = settings or RegressSettings()
    with inquiry("regress", atlas, out, settings, table) as asked:
        observe(Progress("Regressing"))
        chosen = asked.everyone(settings.related, [settings.on, *settings.adjust])
        values, column = chosen.numbers(settings.on), find_column(asked.table, settings.on)
        if column is None and asked.keeps_size:
            asked, chosen = asked.rescaled(observe), chosen.noting(_RESCALED)
        momenta = asked.momenta(chosen)
        deviation = values.std(ddof=1) or 1.0
        covariates = chosen.covariates(settings.adjust, settings.categorical)
        design = Design(values[:, None] / deviation, covariates, chosen.blocks)
        test = LinearTest(design, settings.permutations, asked.rng)
        require_estimable(test, settings.on, settings.adjust)
        statistics = test.statistics(scores := asked.embed(momenta))
        direction = test.slopes(scores)[0]
        observe(Progress("Mapping the effect"))
        mapper = Mapper(asked, chosen)
        mapper.add(np.arange(len(chosen)), test)
        arrays = mapper.arrays() | {
            "values": values,
            "scores": test.adjusted(scores) @ direction / (np.linalg.norm(direction) or 1),
            "mean": momenta.mean(axis=0),
            "slope": test.slopes(momenta)[0] / deviation,
            "null": statistics[1:],
        }
        if are_dates(chosen.cells(settings.on)):
            chosen = chosen.noting(f"The dates of '{column}' are counted in years.")
        summary = {
            "p_value": p_value(statistics),
            "statistic": statistics[0],
            "explained": test.explained(scores),
            "variable": column or "log size",
            "range": [values.min(), values.max()],
            "deviation": deviation,
            "scales": chosen.scales(settings.adjust, settings.categorical),
        }
        return asked.answer(RegressResult, chosen.permuted_as(test.arranged()), arrays, summary)


ANALYSIS = Analysis("regress", "Regression", RegressSettings, RegressResult, regress, "atlas")
