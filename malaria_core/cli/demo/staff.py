"""The demo's accounts. Nobody signs in to them."""

import secrets

from malaria_core.laboratory.admin import accounts
from malaria_core.store.database import Store
from malaria_core.store.tables import User

SUPERVISOR = "demo-supervisor"


def add_user(store: Store, name: str, *, supervisor: bool = False, may_sign: bool = False) -> User:
    """With a password that nobody knows."""
    password = secrets.token_urlsafe()
    return accounts.add_user(
        store, accounts.MACHINE, name, password, supervisor=supervisor, may_sign=may_sign
    )
