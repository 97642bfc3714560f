"""What the eyepiece counter shows while a person counts."""

from typing import Any

from malaria_core.laboratory.settings import current_settings
from malaria_core.laboratory.specimens.eyepiece import EyepieceCount, count_of
from malaria_core.laboratory.specimens.revisions import get_specimen
from malaria_core.language import tr, translated
from malaria_core.store.database import Store


def counter_state(store: Store, specimen_id: int) -> dict[str, Any]:
    """The presses that stand, the density so far, and whether to go on, for the reader."""
    with store.read() as session:
        specimen = get_specimen(session, specimen_id)
        rule = current_settings(session).thick_rule
    count = count_of(specimen) or EyepieceCount(user="")
    white_cells_per_ul = specimen.white_cells_per_ul or rule.assumed_per_ul
    may_stop, advice = count.advice(rule, white_cells_per_ul)
    share = rule.share(count.parasites, count.white_cells)
    return {
        "presses": count.presses,
        "batches": count.batches,
        "mayStop": may_stop,
        "advice": translated(advice),
        "density": tr("So far, {density:,.0f} per µL.", density=share * white_cells_per_ul)
        if share
        else "",
    }
