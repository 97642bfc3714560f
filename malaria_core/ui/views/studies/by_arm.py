"""A study's clearance: by arm, and for one patient."""

from collections.abc import Sequence
from statistics import median

import streamlit as st

from malaria_core.laboratory.studies.clearance import Arm, arms_of
from malaria_core.laboratory.studies.sheets import clearance_sheet
from malaria_core.laboratory.studies.slides import Slide
from malaria_core.language import number, phrase, tr, translated
from malaria_core.store.tables import Study
from malaria_core.system.statistics import exact_interval
from malaria_core.ui.text import notice
from malaria_core.ui.widgets.clearance_plots import arm_name, show_arms, show_course, show_left_out
from malaria_core.ui.widgets.components import table
from malaria_core.ui.widgets.downloads import sheet_downloads

_REVIEWED, _MODELS = phrase("Reviewed counts"), phrase("The model's counts")


def show_clearance(study: Study, slides: Sequence[Slide]) -> None:
    """By reviewed counts, if there are any. The two kinds of count are never mixed in a figure."""
    if all(slide.described.hours is None for slide in slides):
        notice(tr("No slide has a time. Give times in the manifest, and import the study again."))
        return
    top = st.container(horizontal=True, vertical_alignment="center")
    reviewed = (
        top.segmented_control(
            tr("Counts"),
            [_REVIEWED, _MODELS],
            default=_REVIEWED if any(slide.reviewed for slide in slides) else _MODELS,
            required=True,
            format_func=translated,
            key=f"counts_{study.id}",
            label_visibility="collapsed",
        )
        == _REVIEWED
    )
    arms = arms_of(slides, reviewed=reviewed)
    courses = {one.patient: one for arm in arms for one in arm.courses if one.patient}
    with top:
        patient = st.selectbox(
            tr("Patient"),
            list(courses),
            None,
            key=f"course_{study.id}",
            placeholder=tr("All patients, by arm"),
            label_visibility="collapsed",
            width=260,
        )
        sheet_downloads(f"study-{study.id}-clearance", lambda: clearance_sheet(slides))
    if patient:
        show_course(courses[patient].slides)
        return
    if not reviewed:
        notice(
            tr(
                "These are the model's counts, which are provisional. Its false alarms make "
                "clearance look slower than it is."
            ),
            "warning",
        )
    show_arms(arms)
    table("arms", [_row_of(arm) for arm in arms], styles=[{tr("Arm"): "name"}] * len(arms))
    show_left_out(slides, reviewed=reviewed)


def _row_of(arm: Arm) -> dict[str, str]:
    half_lives, on_day_3 = arm.half_lives, arm.on_day_3
    half_life = tr("too few counts")
    if len(half_lives) == 1:
        half_life = tr("{hours:.1f} h (n = 1)", hours=half_lives[0])
    elif half_lives:
        half_life = tr(
            "{median:.1f} h (from {low:.1f} to {high:.1f}; n = {n:,})",
            median=median(half_lives),
            low=min(half_lives),
            high=max(half_lives),
            n=len(half_lives),
        )
    positive = tr("no reviewed slide of that day")
    if on_day_3:
        low, high = exact_interval(sum(on_day_3), len(on_day_3))
        positive = tr(
            "{positive:,} of {n:,} (95% interval {low:.0%} to {high:.0%})",
            positive=sum(on_day_3),
            n=len(on_day_3),
            low=low,
            high=high,
        )
    patients = sum(bool(course.patient) for course in arm.courses)
    return {
        tr("Arm"): arm_name(arm),
        tr("Patients"): number(patients),
        tr("Median half-life"): half_life,
        tr("Positive on day 3"): positive if patients else "",
    }
