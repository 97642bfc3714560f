"""The settings as one form, which carries the revision that it was drawn from.

A number is typed as text. A number box would keep its old value in place of one that is out of
range, round what it shows, and refuse to be emptied.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal, DecimalException
from typing import Any

import numpy as np
import streamlit as st

from malaria_core.films.thin.card import Card
from malaria_core.films.thin.kind import THIN
from malaria_core.laboratory.assurance.workload import workload
from malaria_core.laboratory.events import require_supervisor
from malaria_core.laboratory.models import current_model, under_settings
from malaria_core.laboratory.ranking import cells_to_show
from malaria_core.laboratory.settings import (
    PERCENTAGES,
    Settings,
    change_settings,
    current_settings,
    proposed_settings,
    settings_revision,
    time_zones,
    title_of,
)
from malaria_core.language import number, phrase, reader, separators, tr, translated
from malaria_core.ui import context
from malaria_core.ui.text import notice
from malaria_core.ui.widgets import plots

_THRESHOLDS = ("review_threshold", "call_threshold")
_RULES = (
    ("severe_share", "knowlesi_alert_per_ul"),
    ("target_red_cells", "assumed_red_cells_per_ul"),
    ("fewest_red_cells", "fewest_red_cells_when_light"),
    ("target_white_cells", "assumed_white_cells_per_ul"),
    ("fewest_white_cells", "fewest_white_cells_when_light"),
    ("second_read_share", "disagreement_p"),
    ("thin_film_from_per_ul", "idle_minutes"),
)


@dataclass(frozen=True)
class _Form:
    """The boxes as they were drawn. A new revision has new keys, so its reason box is empty."""

    settings: Settings
    revision: int

    def key(self, name: str) -> str:
        return f"settings_{self.revision}_{reader().language}_{name}"

    def written(self, name: str) -> str | bool:
        value = getattr(self.settings, name)
        if isinstance(value, bool):
            return value
        if isinstance(value, float):
            scaled = 100 * value if name in PERCENTAGES else value
            return number(Decimal(f"{scaled:.10g}"), "f")
        return "" if value is None else str(value)

    def box(self, name: str, **options: Any) -> None:
        title, value, key = translated(title_of(name)), self.written(name), self.key(name)
        if isinstance(value, bool):
            st.checkbox(title, value, key=key)
        elif name == "time_zone":
            zones = ["", *time_zones()]
            st.selectbox(title, zones, zones.index(value), _zone_name, key=key)
        else:
            st.text_input(title, value, key=key, **options)

    def changes(self) -> dict[str, object]:
        """Only the boxes that were edited. The core refuses text that is no number."""
        typed = {name: st.session_state[self.key(name)] for name in Settings.model_fields}
        return {
            name: _value(name, text) for name, text in typed.items() if text != self.written(name)
        }


def _zone_name(zone: str) -> str:
    return zone.replace("_", " ") or tr("That of this computer")


def _value(name: str, typed: str | bool) -> object:
    if isinstance(typed, bool):
        return typed
    text, kind = typed.strip(), Settings.model_fields[name].annotation
    if kind is str:
        return text
    if kind is int:  # "20.000" may mean twenty thousand, and must not pass for 20
        digits = "".join(text.split())
        return digits if digits.isdecimal() else None
    text = text.replace(separators()[0], ".")
    if name in _THRESHOLDS:
        return text or None
    if name in PERCENTAGES:
        with suppress(DecimalException):
            return float(Decimal(text) / 100)
    return text


def settings_form() -> None:
    """The boxes, the preview of the thresholds, and the button that saves."""
    store = context.store()
    with store.read() as session:
        form = _Form(current_settings(session), settings_revision(session))
    tried = st.session_state.pop("tried_settings", None)
    with st.form(form.key("form"), border=False, enter_to_submit=False):
        left, right = st.columns(2, gap="large")
        with left:
            _laboratory(form)
            _thresholds(form, current_model(store, own_thresholds=True).card)
            _validation(tried or form.settings)
        with right:
            _rules(form)
    if tried:  # last, since it takes some seconds
        with left, st.spinner(tr("Analysing some of your latest fields again")):
            _workload(tried)


def _laboratory(form: _Form) -> None:
    st.subheader(tr("The laboratory"), anchor=False)
    _row(form, ("laboratory", "time_zone"))
    numbering, folder = st.columns(2)
    with numbering:
        explained = phrase(
            "The running number is ####. {YYYY}, {YY}, {MM} and {DD} are the date. Leave it "
            "empty to type or scan each number."
        )
        form.box("numbering", placeholder="MAL-{YY}-####", help=translated(explained))
    with folder:
        form.box("watched_folder")
    form.box("phone_capture")


def _thresholds(form: _Form, card: Card) -> None:
    @context.action
    def preview() -> None:
        require_supervisor(context.user())
        with context.store().read() as session:
            st.session_state["tried_settings"] = proposed_settings(
                context.store(), session, form.revision, **form.changes()
            )

    st.subheader(tr("The thin film's model"), anchor=False)
    st.caption(tr("Empty means the model's own. A change applies to fields analysed from then on."))
    review, call = st.columns(2)
    with review:
        form.box("review_threshold", placeholder=number(card.thresholds.review, ".4g"))
    with call:
        form.box("call_threshold", placeholder=number(card.thresholds.call, ".4g"))
    st.form_submit_button(tr("Preview, without saving"), on_click=preview)


def _validation(settings: Settings) -> None:
    card = under_settings(current_model(context.store(), own_thresholds=True), settings).card
    if curve := card.validation.get("review_curve"):
        review = card.thresholds.review
        shown = float(np.interp(review, curve["threshold"], curve["shown"]))
        needless = float(np.interp(review, curve["threshold"], curve["needless"]))
        plots.review_curve(curve, needless, shown)
        notice(
            tr(
                "On the model's validation fields, a review from {review:.4g} flags {shown:.1%} "
                "of {parasites} parasites, and {needless:.1%} of the other cells. "
                "The review by rank may stop before the last flagged cell.",
                review=review,
                shown=shown,
                parasites=card.validation["parasites"],
                needless=needless,
            )
        )


def _workload(settings: Settings) -> None:
    load = workload(context.store(), call=settings.call_threshold, review=settings.review_threshold)
    if not load.red_cells:
        notice(tr("There are no fields yet on which to preview the work of reviewing."))
        return
    rule = settings.rule_of(THIN)
    flagged, called = (
        cells * rule.target // load.red_cells for cells in (load.to_review, load.called)
    )
    per_specimen = called + cells_to_show(rule, rule.target, [False] * (flagged - called))
    notice(
        tr(
            "On {fields} of your latest fields, with {cells:,} red cells: "
            "{to_review:,} flagged, of which {called:,} called. A specimen of "
            "{target:,} would have about {flagged:,} flagged, and at least {reviewed:,} "
            "of them would be reviewed.",
            fields=load.fields,
            cells=load.red_cells,
            to_review=load.to_review,
            called=load.called,
            target=rule.target,
            flagged=flagged,
            reviewed=per_specimen,
        )
    )


def _row(form: _Form, names: Sequence[str]) -> None:
    for column, name in zip(
        st.columns(len(names), vertical_alignment="bottom"), names, strict=True
    ):
        with column:
            form.box(name)


def _rules(form: _Form) -> None:
    @context.action
    def save() -> str:
        reason = st.session_state[form.key("reason")]
        change_settings(
            context.store(), context.user(), reason, revision=form.revision, **form.changes()
        )
        return tr("The settings are saved and logged.")

    st.subheader(tr("The laboratory's rules"), anchor=False)
    st.caption(
        tr("The defaults come from summaries of published guidance. Confirm each against your own.")
    )
    for names in _RULES:
        _row(form, names)
    reason, button = st.columns([2, 1], vertical_alignment="bottom")
    reason.text_input(tr("Reason for the change"), key=form.key("reason"))
    button.form_submit_button(
        tr("Save the settings"), type="primary", on_click=save, width="stretch"
    )
