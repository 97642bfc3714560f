"""Second reads and audits. Nothing here shows the model's or another reader's answer."""

import streamlit as st

from malaria_core.language import phrase, tr, translated
from malaria_core.ui import context
from malaria_core.ui.views.assurance.audit import audit_cells, audit_field
from malaria_core.ui.views.assurance.second_read import second_read

TASKS = {
    phrase("Second reads"): second_read,
    phrase("Audit cells"): audit_cells,
    phrase("Audit a field"): audit_field,
}
task = st.segmented_control(
    tr("Task"),
    list(TASKS),
    default="Second reads",
    required=True,
    format_func=translated,
    key="task",
    bind="query-params",
    label_visibility="collapsed",
)
context.show_message()
TASKS[str(task)]()
