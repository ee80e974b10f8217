"""Where growth happened: the posterior of ν, its evidence, and the matchings that it rests on."""

from dash import Dash, html
from dash.development.base_component import Component

from compute.analyses.growth_result import GrowthResult
from frontend.access import current_result
from frontend.charts import Charts
from frontend.growth_charts import Plane, evidence_charts, posterior_charts, trajectory_charts
from frontend.growth_scenes import field_scene, geodesic_scene
from frontend.pages import Page
from frontend.scene import connect_scene, scene_view
from frontend.theme import figures
from frontend.view import View, follow
from frontend.widgets import (
    card,
    chart_cards,
    facts,
    finding,
    hint,
    notice,
    radio,
    section,
    stack,
    stage_card,
)

PLANES = {"xy": "x and y", "xz": "x and z", "yz": "y and z"}
MEANING = "Where ν is large, landmarks move in ways that no smooth change explains."
NO_SITE = "The shading is no finding: a posterior has a highest point even where nothing grew."
SUPPOSED = "What follows supposes that there is a site. It does not show that there is one."


def layout(result: GrowthResult, view: View) -> Component:
    summary, trusted = result.summary, result.summary["show_site"]
    drawn, drawing = field_scene(result, "Posterior mean of ν", trusted)
    drawing.notes += [MEANING] if trusted else [MEANING, NO_SITE]
    top = [stage_card(scene_view("growth-field", drawn), drawing.legend()), _about(result)]
    return stack(
        finding(summary["evidence"], *filter(None, [summary["stability"]]), *summary["notes"]),
        None if summary["mixed"] else notice(summary["mixing"], "warning"),
        html.Div(top, className="columns workbench"),
        chart_cards(evidence_charts(result)),
        None if trusted else notice(SUPPOSED),
        _geodesic(result),
        radio("growth-plane", "Plane of the maps", _planes(result), view, inline=True),
        html.Div(_panels(result, view), id="growth-panels", className="stack"),
    )


def connect(app: Dash) -> None:
    connect_scene(app, "growth-field")
    connect_scene(app, "growth-geodesic")
    follow(app, ["growth-plane"], ["growth-panels.children"], _replot, at_once=False)


def charts(result: GrowthResult, view: View) -> Charts:
    plane = _plane(result, view)
    paths = trajectory_charts(result, plane, result.summary["show_site"])
    return posterior_charts(result, plane) | evidence_charts(result) | paths


def _planes(result: GrowthResult) -> dict[str, str]:
    """The one in which the specimen spreads most comes first."""
    spread = dict(zip("xyz", result.source.std(axis=0), strict=False))
    planes = [plane for plane in PLANES if plane[1] in spread]
    return {
        plane: PLANES[plane] for plane in sorted(planes, key=lambda p: -spread[p[0]] * spread[p[1]])
    }


def _plane(result: GrowthResult, view: View) -> Plane:
    return ["xyz".index(axis) for axis in view.choice("growth-plane", _planes(result))]


def _replot(view: View) -> list[list[Component]]:
    return [_panels(current_result(GrowthResult), view)]


def _panels(result: GrowthResult, view: View) -> list[Component]:
    plane = _plane(result, view)
    paths = chart_cards(trajectory_charts(result, plane, result.summary["show_site"]))
    return [
        section("Three ways to match", "Dots are the source and rings the target.", paths),
        section(
            "The posterior", result.summary["mixing"], chart_cards(posterior_charts(result, plane))
        ),
    ]


def _geodesic(result: GrowthResult) -> Component | None:
    if "selective" not in result.trajectories:
        return None
    drawn, drawing = geodesic_scene(result, result.summary["show_site"])
    stage = stage_card(scene_view("growth-geodesic", drawn, viewpoint="geodesic"), drawing.legend())
    return section("The most probable geodesic", "Under the MAP estimate of the centroids.", stage)


def _about(result: GrowthResult) -> Component:
    summary, metric = result.summary, result.summary["best_metric"]
    site = summary["show_site"]
    evidence = {
        "Model": summary["settings"]["model"].capitalize(),
        "Subjects": f"{summary['subjects']:,}",
        "Landmarks": f"{len(result.source):,}",
        "MAP centroid": "; ".join(", ".join(map(figures, each)) for each in result.sites)
        if site
        else None,
        "Growth width": figures(metric["growth_width"]),
        "Deformation width": figures(metric["deformation_width"]),
    }
    chains = {
        "Samples": f"{result.actions.size:,} in {len(result.actions)} chains",
        "Effective samples": f"{summary['effective_samples']:,.0f}",
        "R-hat": "Undefined" if summary["r_hat"] is None else f"{summary['r_hat']:.3f}",
        "Acceptance": f"{summary['acceptance']:.0%}",
        "Failed solves": f"{summary['failed_solves']:,}",
    }
    given = {term: value for term, value in evidence.items() if value}
    units = hint("Places and lengths are in the source's coordinates.")
    return card("Growth", facts(given), html.H3("Sampling"), facts(chains), units)


PAGE = Page("Growth", ["growth"], layout, connect, ["growth-plane"], charts=charts)
