"""Mending what Streamlit 1.69 does when a fragment's poll crosses a click.

It may undo a move to another page, draw the old fragment into the new page, or draw the whole
page into the fragment. The last two leave the screen blank.
"""

from streamlit.delta_generator_singletons import context_dg_stack, get_default_dg_stack_value
from streamlit.runtime.scriptrunner.script_runner import ScriptRunner
from streamlit.runtime.scriptrunner_utils.script_requests import (
    RerunData,
    ScriptRequests,
    ScriptRequestType,
)


def keep_polls_and_clicks_apart() -> None:
    """Once, before the server starts."""
    request, run = ScriptRequests._request_rerun_locked, ScriptRunner._run_script

    def request_unless_busy(self: ScriptRequests, new_data: RerunData) -> bool:
        """A poll would give its own page and address to what a person has asked for."""
        is_busy = self._state == ScriptRequestType.RERUN and not self._rerun_data.is_auto_rerun
        return (new_data.is_auto_rerun and is_busy) or request(self, new_data)

    def run_unless_gone(self: ScriptRunner, rerun_data: RerunData) -> None:
        # A fragment that has just run on this thread has left its own container open.
        context_dg_stack.set(get_default_dg_stack_value())
        fragments = rerun_data.fragment_id_queue
        page = self._pages_manager.current_page_script_hash
        is_same_page = rerun_data.page_script_hash in ("", page)
        if not fragments and not is_same_page:
            self._fragment_storage.clear()  # Streamlit does not, if the new page ends in st.stop
        if not fragments or (is_same_page and any(map(self._fragment_storage.contains, fragments))):
            run(self, rerun_data)

    ScriptRequests._request_rerun_locked = request_unless_busy  # type: ignore[method-assign]
    ScriptRunner._run_script = run_unless_gone  # type: ignore[method-assign]
