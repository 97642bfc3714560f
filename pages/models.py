"""Which model to trust, what it costs in review time, and learning from the laboratory."""

import streamlit as st

from malaria_core.laboratory.events import require_supervisor
from malaria_core.language import tr, translated
from malaria_core.papers.comparison.results import conclusions, read_comparison
from malaria_core.ui import context
from malaria_core.ui.text import headline
from malaria_core.ui.views import adaptation_view, comparison_view, mistakes_view

require_supervisor(context.user())
comparison = read_comparison()
headline(tr("Which model, at what cost"), *map(translated, conclusions(comparison)))
context.show_message()
sections = {
    tr("Whole fields"): lambda: comparison_view.on_fields(comparison),
    tr("Ready-cut cells"): lambda: comparison_view.on_cells(comparison),
    tr("Curves"): lambda: comparison_view.curves(comparison),
    tr("Stages"): lambda: comparison_view.stages(comparison),
    tr("Ablations"): lambda: comparison_view.ablations(comparison),
    tr("Mistakes"): mistakes_view.galleries,
    tr("One cell"): mistakes_view.one_cell,
    tr("This laboratory's model"): adaptation_view.show_adaptation,
}
for tab, show in zip(st.tabs(list(sections), on_change="rerun"), sections.values(), strict=True):
    if tab.open:
        with tab, context.reported():
            show()
