"""What may be said of one film's tally."""

from dataclasses import dataclass

from malaria_core.films.kind import CountingRule, FilmKind
from malaria_core.laboratory.counts import Tally
from malaria_core.laboratory.reports.report import FilmCount
from malaria_core.laboratory.wording import percent, percent_range


@dataclass(frozen=True)
class FilmResult:
    """A tally under a laboratory's counting rule."""

    kind: FilmKind
    rule: CountingRule
    tally: Tally
    measured_per_ul: int | None = None
    """The patient's own count of the reference cells."""
    more_to_come: bool = False
    """Whether pictures wait for analysis."""

    @property
    def provisional(self) -> bool:
        """Whether the count can still change without a new picture."""
        return self.more_to_come or self.tally.undecided > 0

    @property
    def enough_cells(self) -> bool:
        """For a share, and for a clear result."""
        return self.tally.reference_cells >= self.rule.fewest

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
    def count(self) -> FilmCount:
        """The figures of a report. While provisional, it has no share."""
        counts = (self.parasitized, self.tally.reference_cells)
        share = None if self.provisional else self.rule.share(*counts)
        return FilmCount(
            title=self.kind.title,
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
        )

    @property
    def examined(self) -> str:
        """Such as "5,000 red cells"."""
        return f"{self.tally.reference_cells:,} {self.rule.reference_name}"

    @property
    def finding(self) -> str:
        """This film's part of the headline, in lower case."""
        tally = self.tally
        if self.provisional and self.enough_cells:
            return f"provisional: {percent_range(*self.share_range)}"
        if self.provisional:
            up_to = f" to {self.parasitized + self.called}" if self.called else ""
            return f"provisional: {self.parasitized}{up_to} parasitized in {self.examined}"
        if not tally.stages_seen:
            return (
                f"no {'malaria ' if tally.other_organisms else ''}parasites seen in {self.examined}"
            )
        if tally.stages_seen == {"gametocyte"}:
            return f"gametocytes only, in {self.examined}"
        if not self.parasitized:
            return f"parasites seen, outside the {self.examined} counted"
        if not self.enough_cells:
            return f"parasites seen in {self.parasitized} of {self.examined}"
        return f"parasitaemia {percent(self.share_range[0])}"

    @property
    def details(self) -> list[str]:
        """Sentences that explain the finding."""
        figures = self._range_details() if self.provisional else self._count_details()
        return figures + self._remarks()

    def _range_details(self) -> list[str]:
        lines = [
            f"{self.parasitized} confirmed and {self.called} called by the model in "
            f"{self.examined}. Other cells to decide: {self.tally.undecided - self.called}."
        ]
        at_most = self.rule.interval(self.parasitized + self.called, self.tally.reference_cells)
        if at_most and self.called:
            lines.append(
                f"If the model is right in each, the 95% interval is {percent_range(*at_most)}."
            )
        return lines

    def _count_details(self) -> list[str]:
        count = self.count
        whose = "the patient's" if self.measured_per_ul else "an assumed"
        basis = f"at {whose} {self.reference_per_ul:,} {self.rule.reference_name} per µL"
        if count.interval and count.parasitized:
            return [
                f"{count.parasitized} of {self.examined}; exact 95% interval "
                f"{percent_range(*count.interval)}.",
                f"{count.parasites_per_ul:,} parasites per µL, {basis}.",
            ]
        if count.reference_cells and not self.tally.stages_seen:
            bound = self.rule.bound_when_none_seen(count.reference_cells) * self.reference_per_ul
            return [
                f"Seeing none in {self.examined} still allows up to about "
                f"{float(f'{bound:.2g}'):,.0f} parasites per µL (one-sided 95%), {basis}. "
                f"A {self.kind.title.lower()} cannot rule out malaria."
            ]
        return []

    def _remarks(self) -> list[str]:
        tally = self.tally
        rule = self.rule
        lines = []
        if tally.reviewed and not self.provisional:
            lines.append(f"Cells reviewed by a person: {tally.reviewed:,}.")
        if tally.passed_over and not self.provisional:
            lines.append(f"Less suspicious flagged cells, not reviewed: {tally.passed_over:,}.")
        if tally.spare_fields:
            lines.append(
                f"The first {tally.fields} fields hold enough parasites for a count. "
                f"Later fields, not counted: {tally.spare_fields}."
            )
        if gametocytes := tally.stages.get("gametocyte"):
            lines.append(f"Gametocytes: {gametocytes}, not in the parasitaemia.")
        if outside := sum(tally.stages_outside.values()):
            lines.append(
                f"Parasites seen in cells that are not counted, such as at an edge: {outside}."
            )
        if tally.other_organisms:
            lines.append(f"Cells with another organism: {tally.other_organisms}.")
        if not self.enough_cells:
            lines.append(f"Under {rule.fewest:,} {rule.reference_name} give no percentage.")
        if self.is_short_for_a_light_infection:
            lines.append(
                f"With under {rule.light_share:.0%} infected, {rule.fewest_when_light:,} "
                f"{rule.reference_name} should be counted. This count is "
                f"{rule.fewest_when_light - tally.reference_cells:,} short."
            )
        return lines

    @property
    def is_short_for_a_light_infection(self) -> bool:
        """Whether a low share rests on fewer cells than the rule asks for."""
        is_light = self.share_range[1] < self.rule.light_share
        return is_light and self.tally.reference_cells < self.rule.fewest_when_light
