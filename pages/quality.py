"""What waits for a ruling; then backlog, turnaround, misses, overrides, drift and blind reads."""

from datetime import timedelta

import streamlit as st

from malaria_core.laboratory.events import require_supervisor
from malaria_core.language import tr
from malaria_core.store.tables import now
from malaria_core.ui import context
from malaria_core.ui.views.assurance import figures
from malaria_core.ui.views.assurance.queries import waiting_for_rulings
from malaria_core.ui.widgets.film_switch import film_switch

require_supervisor(context.user())
context.show_message()
with st.container():
    waiting_for_rulings()
choices = st.container(horizontal=True)
days = choices.segmented_control(
    tr("Period"),
    [7, 30, 90, 365],
    default=30,
    required=True,
    format_func=lambda days: tr("{n} days", n=days),
    label_visibility="collapsed",
)
with choices:
    film = film_switch("quality_film")
since = now() - timedelta(days=days)
with context.store().read() as session:
    figures.flow_of_work(session, since)
    figures.misses(session, since, film.name)
    figures.overrides(session, since, film.name)
    figures.drift(session, since, film.name)
    figures.blind_reads(session, since)
