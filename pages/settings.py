"""The laboratory's thresholds and rules. Each change is logged with its reason."""

from malaria_core.laboratory.events import require_supervisor
from malaria_core.ui import context
from malaria_core.ui.views.assurance.settings_form import settings_form

require_supervisor(context.user())
context.show_message()
settings_form()
