"""Choosing a model's calibration and thresholds on `val`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize
from sklearn.calibration import calibration_curve

from malaria_core.films.thin.card import PaleStain, Thresholds
from malaria_core.films.thin.colours import rarity
from malaria_core.films.thin.triage import IS_STAGE, calibrated, doubted, parasitized
from malaria_core.inference.cards import Calibration
from malaria_core.inference.runtimes import Network
from malaria_core.inference.views import from_four_sides
from malaria_core.learning.training.cell_data import Examples, centred
from malaria_core.learning.training.grafts import lifted_graft, whole_cell, with_graft

PALE_STAIN = PaleStain(below=0.3, slope=4, most=3)
SCREEN_PASSES = 0.06
UNFAMILIAR_SHARE = 0.002
STAND_IN_SHARE = 0.03
STAND_INS_FOR_CALL = 1.5
"""For each real parasite. Fewer lose small rings; more add false calls and no hits."""
REVIEW_BUDGET = 0.018
"""Needless reviews on `val`. Parasites shown rise with it, so the threshold spends all of it."""
_CURVE = np.geomspace(1e-4, 0.99, 60)
_BINS = 5


@dataclass(frozen=True)
class ReviewCurve:
    """For each review threshold, the shares of parasites shown and of other cells shown."""

    threshold: list[float]
    shown: list[float]
    needless: list[float]


@dataclass(frozen=True)
class Reliability:
    """In bins of p_parasitized, its mean and the share of cells that are marked as parasites."""

    predicted: list[float]
    observed: list[float]


@dataclass(frozen=True)
class Validation:
    """How the chosen thresholds do on `val`. All but the stand-ins are real cells of fields."""

    stand_ins: int
    stand_ins_called: int
    cells: int
    parasites: int
    passed_by_screen: float
    parasites_passed_by_screen: int
    review_curve: ReviewCurve
    reliability: Reliability


@dataclass(frozen=True)
class Chosen:
    """The parts of a card that are chosen on `val`."""

    calibration: dict[Any, Calibration]
    thresholds: Thresholds
    validation: Validation


def fit_calibration(
    logits: np.ndarray,
    parasite: np.ndarray,
    columns: np.ndarray = IS_STAGE,
    discount: float | np.ndarray = 0,
) -> Calibration:
    """The temperature and offset under which parasite-or-not is likeliest.

    `parasite` says which rows are parasites, and `columns` which labels are.
    """

    def make(parameters: np.ndarray) -> Calibration:
        return Calibration(
            temperature=float(np.exp(parameters[0])), parasite_offset=float(parameters[1])
        )

    def surprise(parameters: np.ndarray) -> float:
        p = make(parameters).probabilities(logits, columns, discount)[:, columns].sum(axis=1)
        return float(
            -np.log(np.where(parasite, p, 1 - p) + 1e-4).sum() + 0.1 * parameters @ parameters
        )

    return make(minimize(surprise, np.zeros(2), method="Powell").x)


def call_threshold(p: np.ndarray, parasite: np.ndarray) -> float:
    """The middle of the thresholds whose F1 is near the best, which is steadier than the best."""
    candidates = np.linspace(0.2, 0.8, 25)
    called = p >= candidates[:, None]
    f1 = 2 * (called & parasite).sum(axis=1) / (called.sum(axis=1) + parasite.sum())
    return round(float(np.median(candidates[f1 >= f1.max() - 0.01])), 4)


def _pooled(groups: list[Examples]) -> tuple[np.ndarray, np.ndarray]:
    """The crops, and which hold a parasite."""
    known = np.concatenate([group.known for group in groups])
    return np.concatenate([group.crops for group in groups]), parasitized(known) > 0


def _falciparum_stand_ins(groups: dict[str, Examples], count: int, cell_px: float) -> np.ndarray:
    """Single cells' parasites on the fields' healthy cells.

    Most parasites in the fields of `val` are large and plain. A threshold chosen on those
    alone is too high for small rings, and for another laboratory's stain.
    """
    rng = np.random.default_rng(0)
    donors = groups["cells/parasite"]
    hosts = [
        group.crops
        for name, group in groups.items()
        if name.endswith("/healthy") and not name.startswith("cells/")
    ]
    grafts = (
        lifted_graft(donors.crops[at], donors.known[at], cell_px, rng)
        for at in rng.integers(len(donors.crops), size=count)
    )
    return np.array(
        [
            with_graft(whole_cell(hosts[rng.integers(len(hosts))], rng), graft, rng)
            for graft in grafts
        ]
    )


def choose(
    groups: dict[str, Examples],
    screen: Network,
    classifier: Network,
    colours: np.ndarray,
    *,
    cell_px: float,
    size: int,
) -> Chosen:
    """Calibrate the networks on the groups of `val`, and set every threshold."""
    singles, single_parasite = _pooled([groups["cells/parasite"], groups["cells/healthy"]])
    in_fields = [group for name, group in groups.items() if not name.startswith("cells/")]
    crops, parasite = _pooled(in_fields)
    real = slice(len(crops))
    stand_ins = _falciparum_stand_ins(groups, round(STAND_IN_SHARE * len(crops)), cell_px)
    crops = centred(np.concatenate([crops, stand_ins]), size)
    parasite = np.append(parasite, [True] * len(stand_ins))

    discounts = [PALE_STAIN.discount(stain) for group in in_fields for stain in group.stains]
    discount = np.append(discounts, np.zeros(len(stand_ins)))

    screened = screen(crops)
    outputs = from_four_sides(classifier, crops)
    calibration = {
        "screen": fit_calibration(screened, parasite),
        "field": fit_calibration(outputs[:, :-1], parasite, discount=discount),
        "cutout": fit_calibration(
            from_four_sides(classifier, centred(singles, size))[:, :-1], single_parasite
        ),
    }
    first_look = calibrated(screened, calibration["screen"])
    rare = rarity(crops, colours)
    second_look = calibrated(outputs[:, :-1], calibration["field"], discount)
    screen_limit = float(np.quantile(parasitized(first_look[real]), 1 - SCREEN_PASSES))
    healthy = second_look[:, 0] >= min(0.5, second_look[:, 0].max())  # never none, in a short run
    rarest = float(np.quantile(rare[healthy], 1 - UNFAMILIAR_SHARE))
    passed = doubted(first_look, screen_limit) | (rare > rarest)
    p = parasitized(second_look) * passed
    balanced = slice(real.stop + round(STAND_INS_FOR_CALL * parasite[real].sum()))
    call = call_threshold(p[balanced], parasite[balanced])
    thresholds = Thresholds(
        call=call,
        review=min(float(np.quantile(p[~parasite], 1 - REVIEW_BUDGET)), call),
        novelty=float(np.quantile(outputs[real, -1], 1 - UNFAMILIAR_SHARE)),
        rarity=rarest,
        screen=screen_limit,
    )
    observed, predicted = calibration_curve(parasite[real], p[real].clip(0, 1), n_bins=_BINS)
    validation = Validation(
        stand_ins=len(stand_ins),
        stand_ins_called=int((p[real.stop :] >= call).sum()),
        cells=real.stop,
        parasites=int(parasite[real].sum()),
        passed_by_screen=float(passed[real].mean()),
        parasites_passed_by_screen=int((passed & parasite)[real].sum()),
        review_curve=_review_curve(p[real], parasite[real]),
        reliability=Reliability(predicted.tolist(), observed.tolist()),
    )
    return Chosen(calibration, thresholds, validation)


def _review_curve(p: np.ndarray, parasite: np.ndarray) -> ReviewCurve:
    return ReviewCurve(
        threshold=_CURVE.round(5).tolist(),
        shown=(p[parasite] >= _CURVE[:, None]).mean(axis=1).round(4).tolist(),
        needless=(p[~parasite] >= _CURVE[:, None]).mean(axis=1).round(5).tolist(),
    )
