"""The laboratory's accounts."""

import streamlit as st

from malaria_core.laboratory.admin import accounts
from malaria_core.laboratory.events import require_supervisor
from malaria_core.language import tr
from malaria_core.ui import context
from malaria_core.ui.widgets.components import table

store = context.store()
require_supervisor(context.user())
context.show_message()
# The forms' keys hold this number, so a form empties when it is saved and not when it is refused.
saves = st.session_state.setdefault("user_forms_saved", 0)


@context.action
def add(form: str) -> str:
    """Add the user that the form describes."""
    typed = st.session_state
    accounts.add_user(
        store,
        context.user(),
        typed[f"{form}_name"],
        typed[f"{form}_password"],
        supervisor=typed[f"{form}_supervisor"],
        may_sign=typed[f"{form}_may_sign"],
    )
    typed["user_forms_saved"] += 1
    return tr("The user is added.")


@context.action
def save(form: str, name: str, seen: accounts.Rights) -> str:
    """Change the user whom the form showed, unless a colleague has done so since."""
    typed = st.session_state
    changed = accounts.change_user(
        store,
        context.user(),
        name,
        supervisor=typed[f"{form}_supervisor"],
        may_sign=typed[f"{form}_may_sign"],
        active=typed[f"{form}_active"],
        password=typed[f"{form}_password"],
        seen=seen,
    )
    typed["user_forms_saved"] += 1
    return (
        tr("{name} is changed.", name=name)
        if changed
        else tr("Nothing about {name} was changed.", name=name)
    )


everyone = {found.name: found for found in accounts.users(store)}
rows = [
    {
        tr("User"): found.name,
        tr("Role"): tr("Supervisor") if found.supervisor else tr("Microscopist"),
        tr("May sign"): tr("yes") if found.may_sign else tr("no"),
        tr("Active"): tr("yes") if found.active else tr("no"),
    }
    for found in everyone.values()
]
table("users", rows)
adding, changing = st.columns(2, gap="large")

form = f"add_{saves}"
with adding, st.form(form):
    st.text_input(tr("New user's name"), key=f"{form}_name")
    st.text_input(
        tr("First password, to be changed at sign-in"), type="password", key=f"{form}_password"
    )
    st.checkbox(tr("Supervisor"), key=f"{form}_supervisor")
    st.checkbox(tr("May sign reports"), key=f"{form}_may_sign")
    st.form_submit_button(tr("Add the user"), type="primary", on_click=add, args=(form,))

name = changing.selectbox(tr("Change a user"), list(everyone), key="user_to_change")
rights = accounts.Rights.of(everyone[name])
form = f"change_{saves}_{everyone[name].id}_{rights}"
with changing, st.form(form):
    with st.container(horizontal=True):
        st.checkbox(tr("Supervisor"), rights.supervisor, key=f"{form}_supervisor")
        st.checkbox(tr("May sign reports"), rights.may_sign, key=f"{form}_may_sign")
        st.checkbox(tr("Active"), rights.active, key=f"{form}_active")
    st.text_input(
        tr("Reset the password to"),
        type="password",
        placeholder=tr("leave empty to keep it"),
        key=f"{form}_password",
    )
    st.form_submit_button(tr("Save"), on_click=save, args=(form, name, rights))
