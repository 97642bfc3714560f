"""One's own password and signing out; in the demo, a change of role."""

import streamlit as st

from malaria_core.errors import RuleError
from malaria_core.laboratory.admin import accounts
from malaria_core.ui import context
from malaria_core.ui.text import headline, notice

store = context.store()
user = context.user()
headline(
    user.name,
    ("Supervisor" if user.supervisor else "Microscopist")
    + (", may sign reports" if user.may_sign else ""),
)

if context.is_demo():
    names = [found.name for found in accounts.users(store) if found.active]
    chosen = st.selectbox(
        "The demo has no sign-in. Act as", names, names.index(user.name), width=400
    )
    if chosen != user.name:
        st.session_state["demo_user"] = chosen
        st.rerun()
    st.stop()

st.html('<form class="sign-out" method="post" action="/sign-out"><button>Sign out</button></form>')
if user.must_change_password:
    notice("Choose a password of your own before you go on.", "warning")
with st.form("password", width=400), context.reported():
    old, new, again = (
        st.text_input(label, type="password")
        for label in ("Current password", "New password", "Once more")
    )
    if st.form_submit_button("Change the password", type="primary"):
        if new != again:
            raise RuleError("The two new passwords differ.")
        accounts.change_password(store, user.name, old, new)
        notice("The password is changed. Reload the page and sign in with it.")
