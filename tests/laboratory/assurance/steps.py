"""Audits and blind reads of cells that the test chooses."""

from datetime import timedelta

from malaria_core.laboratory.assurance import audits, indicators, rulings, second_reads
from malaria_core.laboratory.assurance.second_reads import Mark
from malaria_core.laboratory.specimens.fields import cells_of, fields_of
from malaria_core.store.tables import Audit, now
from tests.support import BOSS, SECOND, add, cell, field_of, scattered

SINCE = now() - timedelta(days=1)


def fields(store, specimen_id):
    with store.read() as session:
        return fields_of(session, specimen_id)


def places(store, field):
    """Of the field's cells, in the order in which the test listed them."""
    with store.read() as session:
        return [(one.x, one.y) for one in cells_of(session, field)]


def add_healthy_field(store, specimen_id, total, seed):
    return add(store, specimen_id, field_of([cell(*place) for place in scattered(total, seed)]))


def drawn(store, field, number=None, user=SECOND):
    """An open audit of this field or cell, as if chance had drawn it."""
    with store.write() as session:
        decoy = number is not None and cells_of(session, field)[number].prediction.review
        session.add(audit := Audit(user=user.name, field_id=field.id, number=number, decoy=decoy))
    return audit.id


def audit_cell(store, specimen_id, number, verdict="ring", user=SECOND):
    audit_id = drawn(store, fields(store, specimen_id)[0], number, user)
    audits.audit_cell(store, user, audit_id, verdict)


def audit_field(store, field, marks):
    audits.audit_field(store, SECOND, drawn(store, field), marks)


def possible_misses(store):
    with store.read() as session:
        return [miss.seen for miss in rulings.possible_misses(session, BOSS)]


def rule(store, verdict, reason="Looked again"):
    rulings.rule_on_miss(store, BOSS, possible_misses(store)[0], verdict, reason)


def rates(store):
    with store.read() as session:
        return indicators.miss_rates(session, SINCE)


def mark(store, user, read, field, asexual=(), gametocytes=()):
    """Open a field, and mark the cells with these numbers."""
    second_reads.open_field(store, user, read.draft_id, field.id)
    known = places(store, field)
    marks = [Mark(*known[n]) for n in asexual] + [Mark(*known[n], True) for n in gametocytes]
    before = second_reads.next_read(store, user).marks[field.id]
    second_reads.mark_field(store, user, read.draft_id, field.id, marks, replacing=before)


def submit(store, user, read, species="falciparum"):
    second_reads.submit_read(store, user, read.draft_id, read.version, species)


def read_blind(store, user, parasites, species="falciparum"):
    """Of a specimen with one field."""
    read = second_reads.next_read(store, user)
    mark(store, user, read, read.shown, range(parasites))
    submit(store, user, read, species if parasites else None)


def reads(store, user=SECOND):
    with store.read() as session:
        return [read for read, _ in indicators.blind_reads(session, SINCE, user)]
