"""What a run found that the check of the cohort cannot have shown."""

from dash.development.base_component import Component

from compute.analyses.fit_result import FitResult
from compute.analyses.shot_result import ShotResult
from compute.preparation.prepare import REFERENCE
from frontend.access import current_access
from frontend.widgets import notice

MOST_SHOWN = 8
OF_THE_RUN = ("integrator", "left-out", "no-project")


def run_notices(result: FitResult | ShotResult) -> list[Component]:
    findings = result.cohort.findings if current_access().disclosure.names else []
    project = "starting_objective" in result.summary
    own = [f for f in findings if project or f.code in OF_THE_RUN or f.subject == REFERENCE]
    shown = [notice(str(f), "warning" * (f.severity == "warning")) for f in own[:MOST_SHOWN]]
    more = [notice(f"{len(own) - MOST_SHOWN:,} more findings are in subjects.json.")]
    return [*shown, *more * (len(own) > MOST_SHOWN)]
