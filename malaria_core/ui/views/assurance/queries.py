"""What waits for a supervisor's ruling: possible misses, and queried reports."""

import streamlit as st

from malaria_core.films.registry import film_kind
from malaria_core.laboratory.assurance import rulings
from malaria_core.laboratory.assurance.rulings import PossibleMiss
from malaria_core.laboratory.assurance.second_reads import count_in_words, marks_of
from malaria_core.laboratory.specimens.pictures import cell_picture
from malaria_core.laboratory.specimens.revisions import Seen
from malaria_core.language import tr, translated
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
            _heading(tr("Possible misses"), len(misses))
        for miss in misses[:_MOST_SHOWN]:
            with st.container(border=True, key=f"miss_{miss.mark.id}"):
                _possible_miss(miss)
        if queried:
            _heading(tr("Queried reports"), len(queried))
        for query, specimen in queried[:_MOST_SHOWN]:
            with st.container(border=True, key=f"query_{query.id}"):
                _queried_report(query, specimen)


def _heading(title: str, total: int) -> None:
    st.subheader(tr("{name}: {value}", name=title, value=total), anchor=False)
    if total > _MOST_SHOWN:
        st.caption(tr("The first {n} are shown.", n=_MOST_SHOWN))


def _name(specimen: Specimen, *details: str) -> None:
    patient = specimen.patient or tr("not given")
    headline(
        tr(
            "Specimen {accession}, patient {patient}", accession=specimen.accession, patient=patient
        ),
        *details,
    )
    address = {"specimen": str(specimen.id)}
    st.page_link("pages/result.py", label=f":blue[{tr('Open its result')}]", query_params=address)


def _history(miss: PossibleMiss) -> list[str]:
    audit = miss.mark.audit
    names = film_kind(audit.field.film).verdict_names
    answer = translated(names[audit.verdict]) if audit.verdict else tr("Parasite")
    lines = [
        tr("In a blind audit, {user} marked it “{verdict}”.", user=audit.user, verdict=answer),
        tr("The model flagged it.") if miss.mark.flagged else tr("The model did not flag it."),
    ]
    if miss.reviewed_as:
        verdict = translated(names[miss.reviewed_as])
        lines.append(tr("The reviewer marked it “{verdict}”.", verdict=verdict))
    return lines


def _possible_miss(miss: PossibleMiss) -> None:
    mark = miss.mark
    pictures, side = st.columns(2)
    with pictures, context.reported():
        cell_view.near_and_far(cell_picture(context.store(), mark.audit.field, mark.x, mark.y))
        st.caption(cell_view.simulated_note([mark.audit.field]))
    with side:
        if miss.is_anonymous:
            headline(tr("A specimen that waits for a blind read"), *_history(miss))
            st.caption(tr("You could be its reader, so it is named only once you have ruled."))
        else:
            _name(miss.specimen, *_history(miss))
        if upheld_as := miss.seen.upheld_as:
            verdict = translated(film_kind(mark.audit.field.film).verdict_names[upheld_as])
            fault = tr("It was upheld as “{verdict}”, but is not counted.", verdict=verdict)
            step = (
                tr("An amendment will count it.")
                if miss.specimen.locked
                else tr("Rule on it again.")
            )
            notice(f"{fault} {step}", "problem")
        _ruling_form(miss)


def _ruling_form(miss: PossibleMiss) -> None:
    key = "ruling_{}_{}_{}".format(*miss.seen)
    kind = film_kind(miss.mark.audit.field.film)

    @context.action
    def rule() -> str:
        verdict = st.session_state[f"{key}_verdict"]
        reason = st.session_state[f"{key}_reason"]
        rulings.rule_on_miss(context.store(), context.user(), miss.seen, verdict, reason)
        if verdict in kind.parasite_labels:
            return tr("The possible miss is upheld.")
        return tr("The possible miss is overruled.")

    def worded(verdict: str) -> str:
        ruling = tr("Uphold") if verdict in kind.parasite_labels else tr("Overrule")
        return tr("{name}: {value}", name=ruling, value=translated(kind.verdict_names[verdict]))

    with st.form(key, border=False, enter_to_submit=False):
        choice, reason = st.columns(2)
        choice.selectbox(
            tr("What the cell is"),
            list(kind.label_of_verdict),
            None,
            worded,
            key=f"{key}_verdict",
            placeholder=tr("Choose"),
        )
        reason.text_input(tr("Reason for the ruling"), key=f"{key}_reason")
        st.form_submit_button(tr("Record the ruling"), on_click=rule)


def _queried_report(query: ReportQuery, specimen: Specimen) -> None:
    seen = Seen.of(specimen)
    query_id = query.id
    key = f"overrule_{query_id}_{seen.revision}"

    @context.action
    def overrule() -> str:
        reason = st.session_state[f"{key}_reason"]
        rulings.overrule_query(context.store(), context.user(), seen, query_id, reason)
        return tr("The query is overruled, and the report stands.")

    _name(specimen, translated(query.text))
    if query.read:
        with context.reported():
            _what_was_read(query.read)
    with st.form(key, border=False, enter_to_submit=False):
        st.text_input(tr("Reason why the report stands without an amendment"), key=f"{key}_reason")
        st.form_submit_button(tr("Overrule the query"), on_click=overrule)


def _what_was_read(read: Read) -> None:
    store = context.store()
    sentences = [
        tr("{user} counted {count}.", user=read.user, count=translated(count_in_words(read))),
        tr("Species: {species}.", species=translated(read.species)) if read.species else "",
        tr(
            "This differs from version {version} on {what}.",
            version=read.version,
            what=translated(read.disagreement or ""),
        ),
    ]
    notice(" ".join(filter(None, sentences)))
    with store.read() as session:
        marked = [
            (session.get_one(FieldRow, field_id), mark)
            for field_id, own in marks_of(read).items()
            for mark in own
        ][:_MOST_THUMBNAILS]
        cell_view.thumbnails(
            [
                (
                    tr("Gametocyte") if mark.gametocyte else tr("Asexual"),
                    cell_picture(store, field, *mark.place),
                )
                for field, mark in marked
            ],
            [field for field, _ in marked],
        )
