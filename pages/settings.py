"""The laboratory's thresholds and rules. Each change is logged with its reason."""

import numpy as np
import streamlit as st

from malaria_core.laboratory.assurance.indicators import recent_probabilities
from malaria_core.laboratory.events import require_supervisor
from malaria_core.laboratory.models import current_model
from malaria_core.laboratory.settings import change_settings, read_settings
from malaria_core.ui import context
from malaria_core.ui.widgets import plots
from malaria_core.ui.widgets.text import notice

store, user = context.store(), context.user()
require_supervisor(user)
settings, model = read_settings(store), current_model(store, own_thresholds=True)
card = model.card
context.show_message()
thresholds, rules = st.columns(2, gap="large")

with thresholds:
    st.subheader("The model's thresholds", anchor=False)
    st.caption("Empty means the model's own. A change applies to fields analysed from then on.")
    left, right = st.columns(2)
    review = left.number_input(
        "Review from",
        0.0001,
        0.99,
        settings.review_threshold,
        0.005,
        "%.4f",
        placeholder=f"{card.thresholds.review:.4f}",
    )
    call = right.number_input(
        "Call a parasite from",
        0.1,
        0.99,
        settings.call_threshold,
        0.05,
        placeholder=f"{card.thresholds.call:.2f}",
    )
    chosen = model.with_thresholds(call=call, review=review).card.thresholds
    if curve := card.validation.get("review_curve"):
        shown, needless = (
            float(np.interp(chosen.review, curve["threshold"], curve[name]))
            for name in ("shown", "needless")
        )
        plots.review_curve(curve, needless, shown)
        notice(
            f"On the model's validation fields this shows {shown:.1%} of "
            f"{card.validation['parasites']} parasites, for {needless:.1%} needless reviews."
        )
    with store.read() as session:
        recent = recent_probabilities(session)
    if recent.size:
        flagged, called = (
            np.mean(recent >= limit) * settings.target_red_cells
            for limit in (chosen.review, chosen.call)
        )
        notice(
            f"On your latest {recent.size:,} cells: about {flagged:.0f} to review in a specimen "
            f"of {settings.target_red_cells:,}, of which {called:.0f} called."
        )

with rules:
    st.subheader("The laboratory's rules", anchor=False)
    st.caption(
        "The defaults come from summaries of published guidance. Confirm each against your own."
    )
    left, right = st.columns(2)
    changes = {
        "laboratory": left.text_input("Laboratory's name, for reports", settings.laboratory),
        "watched_folder": right.text_input("Watched folder", settings.watched_folder).strip(),
        "severe_share": left.number_input(
            "Severe from, %", 0.1, 100.0, 100 * settings.severe_share, 0.5
        )
        / 100,
        "assumed_red_cells_per_ul": right.number_input(
            "Assumed red cells per µL", 1, value=settings.assumed_red_cells_per_ul, step=100_000
        ),
        "target_red_cells": left.number_input(
            "Red cells to count", 1, value=settings.target_red_cells, step=500
        ),
        "fewest_red_cells": right.number_input(
            "Fewest for a percentage", 1, value=settings.fewest_red_cells, step=100
        ),
        "second_read_share": left.number_input(
            "Specimens read twice, %", 0.0, 100.0, 100 * settings.second_read_share, 5.0
        )
        / 100,
        "disagreement_p": right.number_input(
            "Counts disagree below p", 0.001, 0.5, settings.disagreement_p
        ),
        "idle_minutes": left.number_input(
            "Sign out after idle minutes", 1, 720, settings.idle_minutes
        ),
    }
    reason = right.text_input("Reason for the change")
    if st.button("Save the settings", type="primary"):
        change_settings(
            store, user, reason, review_threshold=review, call_threshold=call, **changes
        )
        context.done("The settings are saved and logged.")
