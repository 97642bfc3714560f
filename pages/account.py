"""One's own language and password, and signing out; in the demo, a change of role."""

import streamlit as st

from malaria_core.errors import RuleError
from malaria_core.laboratory.admin import accounts
from malaria_core.language import tr
from malaria_core.ui import context
from malaria_core.ui.text import headline, notice
from malaria_core.ui.widgets.language_switch import language_switch

store = context.store()
user = context.user()
role = tr("Supervisor") if user.supervisor else tr("Microscopist")
headline(user.name, tr("{role}, may sign reports", role=role) if user.may_sign else role)
context.show_message()
language_switch()

if context.is_demo():
    names = [found.name for found in accounts.users(store) if found.active]
    chosen = st.selectbox(
        tr("The demo has no sign-in. Act as"), names, names.index(user.name), width=400
    )
    if chosen != user.name:
        st.session_state["demo_user"] = chosen
        st.rerun()
    st.stop()

button = f"<button>{tr('Sign out')}</button>"
st.html(f'<form class="sign-out" method="post" action="/sign-out">{button}</form>')
if user.must_change_password:
    notice(tr("Choose a password of your own before you go on."), "warning")
with st.form("password", width=400), context.reported():
    old, new, again = (
        st.text_input(label, type="password")
        for label in (tr("Current password"), tr("New password"), tr("Once more"))
    )
    if st.form_submit_button(tr("Change the password"), type="primary"):
        if new != again:
            raise RuleError("The two new passwords differ.")
        accounts.change_password(store, user.name, old, new)
        notice(tr("The password is changed. Reload the page and sign in with it."))
