from datetime import timedelta

import pytest

from malaria_core.errors import RuleError
from malaria_core.laboratory.admin import accounts
from malaria_core.store.tables import now

PASSWORD = "correct horse"


@pytest.fixture
def boss(store):
    return accounts.add_user(store, accounts.MACHINE, "Boss", PASSWORD, supervisor=True)


@pytest.fixture
def wait(monkeypatch):
    def until(**later):
        monkeypatch.setattr(accounts, "now", lambda: now() + timedelta(**later))

    return until


def test_neither_password_nor_token_is_stored(store, boss):
    token = accounts.sign_in(store, " boss ", PASSWORD)
    assert accounts.signed_in_user(store, token).name == "Boss"
    assert boss.password_hash.startswith("$argon2id$")
    on_disk = b"".join(path.read_bytes() for path in store.home.glob("malaria.sqlite*"))
    assert PASSWORD.encode() not in on_disk
    assert token.encode() not in on_disk
    accounts.sign_out(store, token)
    assert accounts.signed_in_user(store, token) is None


@pytest.mark.parametrize("name", ["Boss", "nobody"])
def test_guessing_is_slowed_alike_for_real_and_unknown_names(store, boss, wait, name):
    for _ in range(accounts.FREE_GUESSES):
        with pytest.raises(RuleError, match="is wrong"):
            accounts.sign_in(store, name, "a guess")
    with pytest.raises(RuleError, match="Try again"):
        accounts.sign_in(store, name, PASSWORD)
    wait(seconds=6)
    assert accounts.sign_in(store, "Boss", PASSWORD)


def test_idle_users_are_signed_out_and_active_ones_are_not(store, boss, wait):
    idle, active = (accounts.sign_in(store, "Boss", PASSWORD) for _ in range(2))
    wait(minutes=10)
    accounts.signed_in_user(store, idle)
    accounts.signed_in_user(store, active, active_now=True)
    wait(minutes=16)
    assert accounts.signed_in_user(store, idle, active_now=True) is None
    assert accounts.signed_in_user(store, active)


def test_a_reset_signs_out_and_must_be_changed(store, boss):
    accounts.add_user(store, accounts.MACHINE, "tech", PASSWORD)
    token = accounts.sign_in(store, "tech", PASSWORD)
    accounts.reset_password(store, boss, "tech", "temporary one")
    assert accounts.signed_in_user(store, token) is None
    assert accounts.signed_in_user(
        store, accounts.sign_in(store, "tech", "temporary one")
    ).must_change_password
    accounts.change_password(store, "tech", "temporary one", "my very own")
    assert not accounts.signed_in_user(
        store, accounts.sign_in(store, "tech", "my very own")
    ).must_change_password


def test_what_accounts_refuse(store, boss):
    tech = accounts.add_user(store, boss, "tech", PASSWORD)
    refusals = {
        "Only a supervisor": lambda: accounts.reset_password(store, tech, "Boss", PASSWORD),
        "taken": lambda: accounts.add_user(store, boss, "TECH", PASSWORD),
        "at least 10": lambda: accounts.add_user(store, boss, "new", "short"),
        "made already": lambda: accounts.add_user(
            store, accounts.MACHINE, "new", PASSWORD, only_if_first=True
        ),
        "one active supervisor": lambda: accounts.change_user(
            store, boss, "Boss", supervisor=True, may_sign=True, active=False
        ),
    }
    for message, attempt in refusals.items():
        with pytest.raises(RuleError, match=message):
            attempt()
    token = accounts.sign_in(store, "tech", PASSWORD)
    accounts.change_user(store, boss, "tech", supervisor=False, may_sign=False, active=False)
    assert accounts.signed_in_user(store, token) is None
