"""The laboratory's accounts."""

import streamlit as st

from malaria_core.laboratory.admin import accounts
from malaria_core.laboratory.events import require_supervisor
from malaria_core.ui import context
from malaria_core.ui.widgets.components import table

store, user = context.store(), context.user()
require_supervisor(user)
context.show_message()
everyone = {found.name: found for found in accounts.users(store)}
rows = [
    {
        "User": found.name,
        "Role": "supervisor" if found.supervisor else "microscopist",
        "May sign": "yes" if found.may_sign else "no",
        "Active": "yes" if found.active else "no",
    }
    for found in everyone.values()
]
table("users", rows)
adding, changing = st.columns(2, gap="large")

with adding, st.form("add", clear_on_submit=True), context.reported():
    name, password = (
        st.text_input("New user's name"),
        st.text_input("First password, to be changed at sign-in", type="password"),
    )
    supervisor, may_sign = st.checkbox("Supervisor"), st.checkbox("May sign reports")
    if st.form_submit_button("Add the user", type="primary"):
        accounts.add_user(store, user, name, password, supervisor=supervisor, may_sign=may_sign)
        context.done("The user is added.")

with changing:
    other = everyone[st.selectbox("Change a user", list(everyone))]
    with st.form(f"change_{other.id}", clear_on_submit=True), context.reported():
        with st.container(horizontal=True):
            rights = {
                "supervisor": st.checkbox("Supervisor", other.supervisor),
                "may_sign": st.checkbox("May sign reports", other.may_sign),
                "active": st.checkbox("Active", other.active),
            }
        password = st.text_input(
            "Reset the password to", type="password", placeholder="leave empty to keep it"
        )
        if st.form_submit_button("Save"):
            if password:
                accounts.reset_password(store, user, other.name, password)
            accounts.change_user(store, user, other.name, **rights)
            context.done("The user is changed.")
