"""Whether a signed report still stands, and the words that say so when it does not."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import ClassVar

from malaria_core.laboratory.reports.report import Report
from malaria_core.language import day, phrase, tr


class Standing(StrEnum):
    """What has become of a signed version."""

    CURRENT = phrase("current")
    REPLACED = phrase("replaced")
    VOID = phrase("void")


def written_time(time: datetime) -> str:
    """With its offset, since a report travels between time zones."""
    return f"{day(time.date())} {time:%H:%M} (UTC{time:%z})"


@dataclass(frozen=True)
class Replacement:
    """A later version was signed."""

    standing: ClassVar[Standing] = Standing.REPLACED
    latest_version: int

    @property
    def notice(self) -> str:
        """What the reader of the earlier version must know."""
        return tr(
            "Do not use this report. Version {version} replaces it.", version=self.latest_version
        )


@dataclass(frozen=True)
class Voiding:
    """The specimen was voided, which withdraws every version."""

    standing: ClassVar[Standing] = Standing.VOID
    by: str
    at: datetime
    reason: str

    @property
    def notice(self) -> str:
        """What the reader of any version must know."""
        return tr(
            "Do not use this report. The specimen was voided on {time} by {user}. Reason: {reason}",
            time=written_time(self.at),
            user=self.by,
            reason=self.reason,
        )


Withdrawal = Replacement | Voiding


def standing_of(withdrawal: Withdrawal | None) -> Standing:
    """A report stands until something withdraws it."""
    return withdrawal.standing if withdrawal else Standing.CURRENT


def marked_headline(report: Report, withdrawal: Withdrawal | None) -> str:
    """The headline, which is all that some readers and programs look at."""
    return f"{withdrawal.standing.upper()}: {report.headline}" if withdrawal else report.headline
