from streamlit.runtime.scriptrunner.script_runner import ScriptRunner
from streamlit.runtime.scriptrunner_utils.script_requests import RerunData, ScriptRequests
from streamlit.testing.v1 import AppTest
from streamlit.testing.v1.local_script_runner import LocalScriptRunner

from malaria_core.ui.server.reruns import keep_polls_and_clicks_apart


def page_with_a_fragment():
    import streamlit as st

    places = st.session_state.setdefault("places", [])

    @st.fragment
    def poll():
        places.append(("poll", st.container()._cursor.delta_path))

    places.append(("page", st.container()._cursor.delta_path))
    with st.container():
        poll()


def test_a_click_that_comes_as_a_poll_ends_draws_the_page_from_its_top(monkeypatch):
    # Set to themselves, so that they are put back.
    monkeypatch.setattr(ScriptRunner, "_run_script", ScriptRunner._run_script)
    monkeypatch.setattr(
        ScriptRequests, "_request_rerun_locked", ScriptRequests._request_rerun_locked
    )
    keep_polls_and_clicks_apart()
    finish, coming = LocalScriptRunner._on_script_finished, ["poll", "click"]

    def finish_and_ask_again(runner, *arguments):
        finish(runner, *arguments)
        if coming:
            (fragment,) = runner._fragment_storage._fragments
            poll = RerunData(fragment_id=fragment, is_auto_rerun=True)
            runner.request_rerun(poll if coming.pop(0) == "poll" else RerunData())

    monkeypatch.setattr(LocalScriptRunner, "_on_script_finished", finish_and_ask_again)
    app = AppTest.from_function(page_with_a_fragment).run(timeout=30)
    page, poll = ("page", [0, 0, 0]), ("poll", [0, 1, 0, 0, 0])
    assert app.session_state["places"] == [page, poll, poll, page, poll]
