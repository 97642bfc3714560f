"""Counting a thick film at the eyepiece, with no photograph and no model."""

from malaria_core.language import tr
from malaria_core.ui import context
from malaria_core.ui.text import notice
from malaria_core.ui.views.counter import show_counter
from malaria_core.ui.widgets.specimen_bar import specimen_banner

entry = specimen_banner()
context.show_message()
if entry is None:
    notice(tr("No specimen is open. Choose one above, or register one on the Worklist."))
else:
    show_counter(entry)
