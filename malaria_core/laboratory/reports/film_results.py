"""What may be said of one film's tally, whatever its kind."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from malaria_core.films.kind import CountingRule, FilmKind
from malaria_core.laboratory.counts import Tally
from malaria_core.laboratory.reports.report import FilmCount
from malaria_core.language import phrase


def none_seen(examined: str, *, of_malaria: bool) -> str:
    """A clear finding, in lower case."""
    if of_malaria:
        return phrase(f"no malaria parasites seen in {examined}")
    return phrase(f"no parasites seen in {examined}")


@dataclass(frozen=True)
class FilmResult(ABC):
    """A tally under a laboratory's counting rule."""

    kind: FilmKind
    rule: CountingRule
    tally: Tally
    measured_per_ul: int | None = None
    """The patient's own count of the reference cells."""
    more_to_come: bool = False
    """Whether pictures wait for analysis, or a person is still counting."""

    @property
    def title(self) -> str:
        """Such as "Thin film"."""
        return self.kind.title

    @property
    def provisional(self) -> bool:
        """Whether the count can still change without a new picture."""
        return self.more_to_come or self.tally.undecided > 0

    @property
    def enough_cells(self) -> bool:
        """For a clear result."""
        return self.tally.reference_cells >= self.rule.fewest

    @property
    def stages_seen(self) -> set[str]:
        """Every stage that a person has confirmed."""
        return self.tally.stages_seen

    @property
    def parasitized(self) -> int:
        """Confirmed, and in the numerator."""
        return self.rule.parasitized(self.tally.stages)

    @property
    def called(self) -> int:
        """Undecided cells that the model calls parasites, of any stage."""
        return sum(self.tally.called.values())

    @property
    def share_range(self) -> tuple[float, float]:
        """From the confirmed parasites, to those plus every undecided cell that was called."""
        total = max(self.tally.reference_cells, 1)
        return self.parasitized / total, (self.parasitized + self.called) / total

    @property
    def reference_per_ul(self) -> int:
        """What turns a share into parasites per µL."""
        return self.measured_per_ul or self.rule.assumed_per_ul

    @property
    def still_allowed_per_ul(self) -> float | None:
        """The density that seeing no parasite allows (one-sided 95%). None where one was seen."""
        if self.stages_seen or self.provisional or not self.tally.reference_cells:
            return None
        return self.rule.bound_when_none_seen(self.tally.reference_cells) * self.reference_per_ul

    @property
    def count(self) -> FilmCount:
        """The figures of a report. While provisional, it has no share."""
        counts = (self.parasitized, self.tally.reference_cells)
        share = None if self.provisional else self.rule.share(*counts)
        allowed = self.still_allowed_per_ul
        return FilmCount(
            title=self.title,
            reference_name=self.rule.reference_name,
            fields=self.tally.fields,
            reference_cells=self.tally.reference_cells,
            parasitized=self.parasitized,
            gametocytes=self.tally.stages.get("gametocyte", 0),
            stages=self.tally.stages,
            reviewed=self.tally.reviewed,
            share=share,
            interval=None if share is None else self.rule.interval(*counts),
            parasites_per_ul=None if share is None else round(share * self.reference_per_ul),
            reference_per_ul=self.reference_per_ul,
            reference_per_ul_assumed=self.measured_per_ul is None,
            still_allowed_per_ul=None if allowed is None else round(float(f"{allowed:.2g}")),
        )

    @property
    def examined(self) -> str:
        """Such as "5,000 red cells"."""
        return f"{self.tally.reference_cells:,} {self.rule.reference_name}"

    @property
    def basis(self) -> str:
        """On which count of the reference cells a density rests."""
        cells = f"{self.reference_per_ul:,} {self.rule.reference_name}"
        if self.measured_per_ul:
            return phrase(f"at the patient's {cells} per µL")
        return phrase(f"at an assumed {cells} per µL")

    @property
    def finding(self) -> str:
        """This film's part of the headline, in lower case."""
        return phrase(f"provisional: {self.figure}") if self.provisional else self.figure

    @property
    def figure(self) -> str:
        """The finding, without saying whether it is provisional."""
        if self.provisional:
            return self._range()
        if not self.stages_seen:
            return none_seen(self.examined, of_malaria=self._names_malaria())
        if self.stages_seen == {"gametocyte"}:
            return phrase(f"gametocytes only, in {self.examined}")
        if not self.parasitized:
            return phrase(f"parasites seen, outside the {self.examined} counted")
        return self._amount()

    @property
    def details(self) -> list[str]:
        """Sentences that explain the finding."""
        figures = self._range_details() if self.provisional else self._count_details()
        return figures + self._remarks()

    @property
    @abstractmethod
    def is_short(self) -> bool:
        """Whether the count rests on fewer cells than the rule asks for."""

    @abstractmethod
    def _range(self) -> str:
        """A provisional count, in a few words."""

    @abstractmethod
    def _amount(self) -> str:
        """A final count that has parasites, in a few words."""

    @abstractmethod
    def _count_details(self) -> list[str]:
        """Sentences on a final count."""

    def _names_malaria(self) -> bool:
        """Whether a clear finding says "no malaria parasites"."""
        return self.tally.other_organisms > 0

    def _range_details(self) -> list[str]:
        return [
            phrase(
                f"{self.parasitized} confirmed and {self.called} called by the model in "
                f"{self.examined}. Other cells to decide: {self.tally.undecided - self.called}."
            )
        ]

    def _bound_sentence(self) -> str:
        return phrase(
            f"Seeing none in {self.examined} still allows up to about "
            f"{self.count.still_allowed_per_ul:,} parasites per µL (one-sided 95%), {self.basis}."
        )

    def _remarks(self) -> list[str]:
        tally = self.tally
        lines = []
        if tally.reviewed and not self.provisional:
            lines.append(phrase(f"Cells reviewed by a person: {tally.reviewed:,}."))
        if tally.passed_over and not self.provisional:
            lines.append(
                phrase(f"Less suspicious flagged cells, not reviewed: {tally.passed_over:,}.")
            )
        if tally.spare_fields:
            lines.append(
                phrase(
                    f"The first {tally.fields} fields hold enough parasites for a count. "
                    f"Later fields, not counted: {tally.spare_fields}."
                )
            )
        if gametocytes := tally.stages.get("gametocyte"):
            lines.append(
                phrase(f"Gametocytes: {gametocytes}, not in the parasitaemia.")
                if self.rule.parasites_inside
                else phrase(f"Gametocytes: {gametocytes}, not in the density.")
            )
        if outside := sum(tally.stages_outside.values()):
            lines.append(
                phrase(
                    f"Parasites seen in cells that are not counted, such as at an edge: {outside}."
                )
            )
        if tally.other_organisms:
            lines.append(phrase(f"Cells with another organism: {tally.other_organisms}."))
        return lines
