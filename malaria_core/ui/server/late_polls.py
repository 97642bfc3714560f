"""Dropping a fragment's poll that crosses a move to another page.

Streamlit 1.69 obeys such a poll. It then undoes the move, or draws the old fragment into the new
page, which leaves the page blank.
"""

from streamlit.runtime.scriptrunner.script_runner import ScriptRunner
from streamlit.runtime.scriptrunner_utils.script_requests import (
    RerunData,
    ScriptRequests,
    ScriptRequestType,
)


def drop_late_polls() -> None:
    """Once, before the server starts."""
    request, run = ScriptRequests._request_rerun_locked, ScriptRunner._run_script

    def request_unless_busy(self: ScriptRequests, new_data: RerunData) -> bool:
        """A poll would give its own page and address to what a person has asked for."""
        is_busy = self._state == ScriptRequestType.RERUN and not self._rerun_data.is_auto_rerun
        return (new_data.is_auto_rerun and is_busy) or request(self, new_data)

    def run_unless_gone(self: ScriptRunner, rerun_data: RerunData) -> None:
        fragments = rerun_data.fragment_id_queue
        page = self._pages_manager.current_page_script_hash
        is_here = rerun_data.page_script_hash in ("", page) and any(
            map(self._fragment_storage.contains, fragments)
        )
        if not fragments and rerun_data.page_script_hash not in ("", page):
            self._fragment_storage.clear()  # Streamlit does not, if the new page ends in st.stop
        if is_here or not fragments:
            run(self, rerun_data)

    ScriptRequests._request_rerun_locked = request_unless_busy  # type: ignore[method-assign]
    ScriptRunner._run_script = run_unless_gone  # type: ignore[method-assign]
