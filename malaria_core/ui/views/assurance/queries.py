"""What waits for a supervisor's ruling: possible misses, and queried reports."""

import streamlit as st

from malaria_core.films.registry import film_kind
from malaria_core.laboratory.assurance import rulings
from malaria_core.laboratory.assurance.rulings import PossibleMiss
from malaria_core.laboratory.assurance.second_reads import count_in_words, marks_of
from malaria_core.laboratory.specimens.pictures import cell_picture
from malaria_core.laboratory.specimens.revisions import Seen
from malaria_core.store.tables import FieldRow, Read, ReportQuery, Specimen
from malaria_core.ui import context
from malaria_core.ui.text import headline, notice
from malaria_core.ui.widgets import cell_view

_MOST_SHOWN = 10
_MOST_THUMBNAILS = 24


def waiting_for_rulings() -> None:
    """Nothing is drawn while nothing waits."""
    with context.store().read() as session:
        misses = rulings.possible_misses(session, context.user())
        queried = rulings.queried_reports(session, context.user())
        if misses:
            _heading("Possible misses", len(misses))
        for miss in misses[:_MOST_SHOWN]:
            with st.container(border=True, key=f"miss_{miss.mark.id}"):
                _possible_miss(miss)
        if queried:
            _heading("Queried reports", len(queried))
        for query, specimen in queried[:_MOST_SHOWN]:
            with st.container(border=True, key=f"query_{query.id}"):
                _queried_report(query, specimen)


def _heading(title: str, total: int) -> None:
    st.subheader(f"{title}: {total}", anchor=False)
    if total > _MOST_SHOWN:
        st.caption(f"The first {_MOST_SHOWN} are shown.")


def _name(specimen: Specimen, *details: str) -> None:
    headline(f"Specimen {specimen.accession}, patient {specimen.patient or 'not given'}", *details)
    address = {"specimen": str(specimen.id)}
    st.page_link("pages/result.py", label=":blue[Open its result]", query_params=address)


def _history(miss: PossibleMiss) -> list[str]:
    audit = miss.mark.audit
    names = film_kind(audit.field.film).verdict_names
    answer = names[audit.verdict].lower() if audit.verdict else "a parasite"
    lines = [
        f"In a blind audit, {audit.user} marked it as {answer}.",
        "The model flagged it." if miss.mark.flagged else "The model did not flag it.",
    ]
    if miss.reviewed_as:
        lines.append(f"It was reviewed as {names[miss.reviewed_as].lower()}.")
    return lines


def _possible_miss(miss: PossibleMiss) -> None:
    mark = miss.mark
    close_up, wide, side = st.columns([1, 1, 2])
    with close_up, context.reported():
        portrait = cell_picture(context.store(), mark.audit.field, mark.x, mark.y)
        cell_view.enlarged(portrait)
        with wide:
            cell_view.surroundings(portrait)
    with side:
        if miss.is_anonymous:
            headline("A specimen that waits for a blind read", *_history(miss))
            st.caption("You could be its reader, so it is named only once you have ruled.")
        else:
            _name(miss.specimen, *_history(miss))
        if mark.audit.field.simulated:
            st.caption("Simulated picture.")
        if upheld_as := miss.seen.upheld_as:
            step = "An amendment will count it." if miss.specimen.locked else "Rule on it again."
            notice(f"It was upheld as {upheld_as}, but is not counted. {step}", "problem")
        _ruling_form(miss)


def _ruling_form(miss: PossibleMiss) -> None:
    key = "ruling_{}_{}_{}".format(*miss.seen)
    kind = film_kind(miss.mark.audit.field.film)

    @context.action
    def rule() -> str:
        verdict = st.session_state[f"{key}_verdict"]
        reason = st.session_state[f"{key}_reason"]
        rulings.rule_on_miss(context.store(), context.user(), miss.seen, verdict, reason)
        return (
            f"The possible miss is {'upheld' if verdict in kind.parasite_labels else 'overruled'}."
        )

    def worded(verdict: str) -> str:
        ruling = "Uphold" if verdict in kind.parasite_labels else "Overrule"
        return f"{ruling}: {kind.verdict_names[verdict]}"

    with st.form(key, border=False, enter_to_submit=False):
        choice, reason = st.columns(2)
        choice.selectbox(
            "What the cell is", list(kind.label_of_verdict), None, worded, key=f"{key}_verdict"
        )
        reason.text_input("Reason for the ruling", key=f"{key}_reason")
        st.form_submit_button("Record the ruling", on_click=rule)


def _queried_report(query: ReportQuery, specimen: Specimen) -> None:
    seen = Seen.of(specimen)
    query_id = query.id
    key = f"overrule_{query_id}_{seen.revision}"

    @context.action
    def overrule() -> str:
        reason = st.session_state[f"{key}_reason"]
        rulings.overrule_query(context.store(), context.user(), seen, query_id, reason)
        return "The query is overruled, and the report stands."

    _name(specimen, query.text)
    if query.read:
        with context.reported():
            _what_was_read(query.read)
    with st.form(key, border=False, enter_to_submit=False):
        st.text_input("Reason why the report stands without an amendment", key=f"{key}_reason")
        st.form_submit_button("Overrule the query", on_click=overrule)


def _what_was_read(read: Read) -> None:
    store = context.store()
    species = f", species {read.species}" if read.species else ""
    notice(
        f"{read.user} counted {count_in_words(read)}{species}. This differs from version "
        f"{read.version} on {read.disagreement}."
    )
    marked = [(field_id, mark) for field_id, own in marks_of(read).items() for mark in own]
    with store.read() as session:
        cell_view.thumbnails(
            [
                (
                    "gametocyte" if mark.gametocyte else "asexual",
                    cell_picture(store, session.get_one(FieldRow, field_id), *mark.place),
                )
                for field_id, mark in marked[:_MOST_THUMBNAILS]
            ]
        )
