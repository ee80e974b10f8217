"""The methods paragraphs of a paper, from what results record, with the works that they cite."""

from collections.abc import Mapping
from typing import Any

from compute.analyses.child import ChildResult
from compute.analyses.results import Result

METHODS_FILE = "methods.txt"
WORKS = {
    "Anderson, 2003": "Anderson TW (2003). An Introduction to Multivariate Statistical Analysis, "
    "3rd edition. Wiley.",
    "Charon and Trouvé, 2013": "Charon N, Trouvé A (2013). The varifold representation of "
    "nonoriented shapes for diffeomorphic registration. SIAM Journal on Imaging Sciences "
    "6:2547–2580.",
    "Durrleman et al., 2011": "Durrleman S, Fillard P, Pennec X, Trouvé A, Ayache N (2011). "
    "Registration, atlas estimation and variability analysis of white matter fiber bundles modeled "
    "as currents. NeuroImage 55:1073–1090.",
    "Durrleman et al., 2014": "Durrleman S, Prastawa M, Charon N, Korenberg JR, Joshi S, Gerig G, "
    "Trouvé A (2014). Morphometry of anatomical shape complexes with dense deformations and sparse "
    "parameters. NeuroImage 101:35–49.",
    "Golub et al., 1979": "Golub GH, Heath M, Wahba G (1979). Generalized cross-validation as a "
    "method for choosing a good ridge parameter. Technometrics 21:215–223.",
    "Holm, 1979": "Holm S (1979). A simple sequentially rejective multiple test procedure. "
    "Scandinavian Journal of Statistics 6:65–70.",
    "Liu et al., 2008": "Liu Y, Hayes DN, Nobel A, Marron JS (2008). Statistical significance of "
    "clustering for high-dimension, low-sample size data. Journal of the American Statistical "
    "Association 103:1281–1293.",
    "Nichols and Holmes, 2002": "Nichols TE, Holmes AP (2002). Nonparametric permutation tests for "
    "functional neuroimaging: a primer with examples. Human Brain Mapping 15:1–25.",
    "Vaillant and Glaunès, 2005": "Vaillant M, Glaunès J (2005). Surface matching via currents. "
    "Information Processing in Medical Imaging, LNCS 3565:381–392.",
    "Vaillant et al., 2004": "Vaillant M, Miller MI, Younes L, Trouvé A (2004). Statistics on "
    "diffeomorphisms via tangent space representations. NeuroImage 23:S161–S169.",
    "Ward, 1963": "Ward JH (1963). Hierarchical grouping to optimize an objective function. "
    "Journal of the American Statistical Association 58:236–244.",
    "Winkler et al., 2014": "Winkler AM, Ridgway GR, Webster MA, Smith SM, Nichols TE (2014). "
    "Permutation inference for the general linear model. NeuroImage 92:381–397.",
    "Winkler et al., 2015": "Winkler AM, Webster MA, Vidaurre D, Nichols TE, Smith SM (2015). "
    "Multi-level block permutation. NeuroImage 123:253–268.",
}
_ALIGNMENTS = {
    "none": "were used without alignment",
    "rigid": "were aligned by translation and rotation, which keeps size",
    "similarity": "were aligned by translation, rotation and scaling, which removes size",
}
_METRICS = {
    "landmark": "by the squared distances between corresponding points",
    "image": "by the squared differences of their grey levels",
    "current": "as currents (Vaillant and Glaunès, 2005)",
    "varifold": "as varifolds (Charon and Trouvé, 2013)",
}
_EVEN = (
    " Each streamline was weighed by the inverse of the local density of streamlines, and every "
    "bundle was given the same total weight."
)
_PURSUED = " Large targets were compressed by matching pursuit, within {:.0%} of their norm."


def methods_text(*results: Result) -> str:
    """For an atlas, its statistics, or both. The atlas is described once."""
    text = "\n\n".join(dict.fromkeys(each for result in results for each in _paragraphs(result)))
    works = [work for key, work in WORKS.items() if key in text]
    return "\n\n".join([text, "Works to cite", "\n".join(works)]) + "\n"


def _paragraphs(result: Result) -> list[str]:
    """A statistic keeps the words of the version that computed it, as its method may change."""
    if not isinstance(result, ChildResult):
        points = len(result.control_points)  # type: ignore[attr-defined]
        return [_atlas(result.summary | {"control_points": points})]
    if (written := result.folder / METHODS_FILE).exists():
        own = written.read_text("utf-8").split("\n\n")[1]
    else:
        own = " ".join([result.method, *result.notes])
    return [_atlas(result.summary["atlas"]), own]


def permuted(result: ChildResult) -> str:
    """How a permutation test was run, to follow the words `tested by`."""
    settings = result.settings
    text = f"{settings['permutations']:,} permutations (seed {settings['seed']})"
    if result.related:
        text += (
            f" that respected the {result.summary['blocks']} blocks of specimens with the same "
            f"'{result.related}' (Winkler et al., 2015)"
        )
    return text


def _atlas(summary: Mapping[str, Any]) -> str:
    settings, objects = summary["settings"], summary["settings"]["objects"]
    moved = "fixed" if settings["freeze_control_points"] else "optimised"
    pair = summary["analysis"] == "register"
    shapes = "The two shapes" if pair else f"The shapes of {summary['subjects']} subjects"
    built = "One was deformed onto the other" if pair else "An atlas was then estimated"
    wording = {
        "built": f"{built} with Anatlas {summary['version']}",
        "closing": f"The descent {'converged' if summary['converged'] else 'did not converge'} "
        f"to a relative tolerance of {settings['tolerance']:g}.",
    } | (summary.get("wording") or {})
    return " ".join(
        [
            f"{shapes} {_ALIGNMENTS[settings['align']]}.",
            f"{wording['built']}, by large diffeomorphic deformations that "
            "are parameterised by momenta at control points (Durrleman et al., 2014).",
            "The kernel was exp(-r²/w²), and lengths are in the data's units. The deformation "
            f"width was {settings['deformation_width']:.4g}, with {summary['control_points']} "
            f"{moved} control points and {settings['steps']} {settings['integrator']} steps.",
            *_sparsity(settings, summary.get("active_control_points")),
            *(_compared(name if len(objects) > 1 else "", each) for name, each in objects.items()),
            wording["closing"],
        ]
    )


def _sparsity(settings: Mapping[str, Any], active: int | None) -> list[str]:
    if not settings.get("sparsity"):
        return []
    penalty = f"An L1 penalty of {settings['sparsity']:.4g}, applied by {settings['sparsity_by']},"
    refit = ", which were then fitted again without it" if settings["refit"] else ""
    return [f"{penalty} left {active} control points active{refit}."]


def _compared(name: str, settings: Mapping[str, Any]) -> str:
    shapes, metric = f"Shapes of '{name}'" if name else "Shapes", settings["metric"]
    width = settings["attachment_width"]
    return (
        f"{shapes} were compared {_METRICS.get(metric, f'by the {metric} metric')}, with "
        f"{f'a width of {width:.4g} and ' if width else ''}a noise of {settings['noise']:.4g}."
        f"{_EVEN if settings.get('streamlines') == 'even' else ''}"
        f"{_PURSUED.format(error) if (error := settings.get('compression')) else ''}"
    )
