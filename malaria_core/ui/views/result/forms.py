"""The forms of the Result page. Each hands the core the specimen as it was drawn.

A button's key holds that revision too, so a press meant for one state cannot fire in the next.
A reason's key does not, so what was typed outlives a refusal.
"""

import streamlit as st

from malaria_core.errors import RuleError
from malaria_core.laboratory.assurance.second_reads import due_for, request_second_read
from malaria_core.laboratory.reports import calls, signing
from malaria_core.laboratory.specimens import registration
from malaria_core.laboratory.specimens.eyepiece import EYEPIECE
from malaria_core.laboratory.worklist import Entry
from malaria_core.language import entered, tr, translated
from malaria_core.ui import context
from malaria_core.ui.text import date_format, notice
from malaria_core.ui.widgets.specimen_bar import description_boxes, typed_description


def _key(name: str, entry: Entry) -> str:
    return f"{name}_{entry.seen.specimen_id}_{entry.seen.revision}"


def findings(entry: Entry) -> None:
    """What a person read, each saved as soon as it is chosen."""
    left, middle, right = st.columns(3)
    with left:
        species(entry)
    # A count at the eyepiece speaks for itself, unless something was entered before it.
    is_counted = EYEPIECE in entry.result.films
    with middle:
        if is_counted and entry.specimen.thick_film in (None, "not done"):
            st.text_input(
                tr("Thick film"), translated(entry.result.thick_film_reading or ""), disabled=True
            )
        else:
            _finding(entry, "thick_film", tr("Thick film"), registration.TEST_RESULTS)
    with right:
        _finding(entry, "rapid_test", tr("Rapid test"), registration.TEST_RESULTS)


def species(entry: Entry) -> None:
    """A mixed infection names its species."""
    _finding(entry, "species", tr("Species"), registration.SPECIES)
    if entry.specimen.species != "mixed":
        return
    named = entry.specimen.mixed_species
    key = context.fresh_after_refusal(f"mixture_{entry.specimen.id}_{'_'.join(named)}")

    @context.action
    def save() -> None:
        registration.name_mixture(
            context.store(), context.user(), entry.seen, st.session_state[key]
        )

    st.pills(
        tr("In the mixture"),
        registration.IN_A_MIXTURE,
        selection_mode="multi",
        default=named,
        format_func=translated,
        wrap=True,
        key=key,
        on_change=save,
    )


def _finding(entry: Entry, name: str, label: str, choices: tuple[str, ...]) -> None:
    value = getattr(entry.specimen, name)
    key = context.fresh_after_refusal(f"{name}_{entry.specimen.id}_{value}")

    @context.action
    def save() -> None:
        chosen = {name: st.session_state[key]}
        registration.record_findings(context.store(), context.user(), entry.seen, **chosen)

    st.selectbox(
        label,
        choices,
        choices.index(value) if value else None,
        translated,
        key=key,
        on_change=save,
        placeholder=tr("Choose"),
    )


def call(entry: Entry, made: int) -> None:
    """`made` counts the calls so far, so that the boxes are empty after each."""
    key = f"call_{entry.specimen.id}_{made}"

    @context.action
    def save() -> None:
        told, at = st.session_state[f"{key}_told"], st.session_state[f"{key}_at"]
        calls.record_call(context.store(), context.user(), entry.seen, told, at and entered(at))

    with st.form(key):
        who, when = st.columns(2)
        who.text_input(tr("Who was telephoned"), key=f"{key}_told")
        when.datetime_input(
            tr("When, if not just now"), None, step=60, format=date_format(), key=f"{key}_at"
        )
        st.form_submit_button(tr("Record the call"), key=_key("record_call", entry), on_click=save)


def signature(entry: Entry) -> None:
    """What still stands in the way, the comment, and the button."""
    key = f"sign_{entry.specimen.id}_{entry.report.version if entry.report else 0}"

    @context.action
    def sign() -> str:
        comment = st.session_state[f"{key}_comment"]
        signing.sign(context.store(), context.user(), entry.seen, entry.conclusion, comment)
        return tr("The report is signed and locked.")

    with context.store().read() as session:
        remaining = list(map(translated, signing.obstacles(session, entry.specimen, entry.result)))
    if not context.user().may_sign:
        remaining.append(tr("Your account may not sign reports."))
    for obstacle in remaining:
        notice(obstacle, "warning")
    with st.form(key, border=False, enter_to_submit=False):
        earlier = entry.report.comment if entry.report else ""
        st.text_input(tr("Comment for the report"), earlier, max_chars=500, key=f"{key}_comment")
        st.form_submit_button(
            tr("Sign the report"),
            key=_key(f"sign_{hash(entry.conclusion.model_dump_json())}", entry),
            type="primary",
            disabled=bool(remaining),
            on_click=sign,
        )


def correction(entry: Entry) -> None:
    """Open from the start where the specimen has no patient yet."""
    key = _key("correct", entry)
    form = f"correction_{entry.specimen.id}"

    @context.action
    def save() -> str:
        reason = st.session_state[f"{form}_reason"]
        registration.correct(
            context.store(), context.user(), entry.seen, reason, **typed_description(key)
        )
        st.session_state[f"{form}_reason"] = ""
        return tr("The correction is logged.")

    unlabelled = not (entry.specimen.patient or entry.specimen.is_culture)
    with st.expander(tr("Correct this specimen"), unlabelled), st.form(form, border=False):
        description_boxes(key, entry.specimen)
        st.text_input(
            tr("Reason for the correction"),
            key=f"{form}_reason",
            placeholder=tr("optional") if unlabelled else None,
        )
        st.form_submit_button(tr("Save the correction"), key=key, on_click=save)


def voiding(entry: Entry) -> None:
    """It cannot be undone, so it takes a reason and a confirmation."""
    key = _key("void", entry)
    form = f"voiding_{entry.specimen.id}"

    @context.action
    def void() -> str:
        if not st.session_state[f"{key}_sure"]:
            raise RuleError("Nothing was voided. Tick the box to confirm.")
        reason = st.session_state[f"{form}_reason"]
        registration.void(context.store(), context.user(), entry.seen, reason)
        return tr("The specimen is void.")

    consent = (
        tr("I understand that this cannot be undone, and that its signed report is withdrawn.")
        if entry.specimen.signed_at
        else tr("I understand that this cannot be undone.")
    )
    with st.expander(tr("Void this specimen")), st.form(form, border=False, enter_to_submit=False):
        st.text_input(tr("Reason for voiding"), key=f"{form}_reason")
        st.checkbox(consent, key=f"{key}_sure")
        st.form_submit_button(tr("Void the specimen"), key=key, on_click=void)


def amendment(entry: Entry) -> None:
    """For a signed specimen."""
    key = f"amendment_{entry.specimen.id}"

    @context.action
    def amend() -> str:
        reason = st.session_state[f"{key}_reason"]
        signing.open_amendment(context.store(), context.user(), entry.seen, reason)
        return tr("The specimen is open again. Signing it makes a new version.")

    with st.form(key):
        st.text_input(tr("Reason for an amendment"), key=f"{key}_reason")
        st.form_submit_button(tr("Open an amendment"), key=_key("amend", entry), on_click=amend)


def second_read(entry: Entry) -> None:
    """A supervisor can send a signed specimen for one."""

    @context.action
    def send() -> None:
        request_second_read(context.store(), context.user(), entry.specimen.id)

    if entry.specimen.reads_due:
        with context.store().read() as session:
            due = [specimen.id for specimen in due_for(session, context.user())]
        if entry.specimen.id not in due:  # it would tell a blind reader which specimen is theirs
            notice(tr("It waits for a blind read."))
    elif context.user().supervisor and entry.result.photographed:
        st.button(tr("Send for a second read"), key=_key("second_read", entry), on_click=send)
