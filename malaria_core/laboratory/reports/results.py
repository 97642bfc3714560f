"""What may be said of a tally, and how urgent it is."""

from dataclasses import dataclass

from malaria_core.laboratory.counts import Tally
from malaria_core.laboratory.settings import Settings
from malaria_core.laboratory.wording import percent
from malaria_core.store.tables import Specimen
from malaria_core.system.statistics import bound_when_none_seen, exact_interval


@dataclass(frozen=True)
class Result:
    tally: Tally
    settings: Settings
    species: str | None = None
    measured_red_cells_per_ul: int | None = None

    @classmethod
    def of(cls, specimen: Specimen, settings: Settings) -> "Result":
        return cls(Tally(**specimen.tally), settings, specimen.species, specimen.red_cells_per_ul)

    @property
    def provisional(self) -> bool:
        return self.tally.undecided > 0 or self.tally.waiting > 0

    @property
    def enough_cells(self) -> bool:
        return self.tally.red_cells >= self.settings.fewest_red_cells

    @property
    def red_cells_per_ul(self) -> int:
        return self.measured_red_cells_per_ul or self.settings.assumed_red_cells_per_ul

    @property
    def parasitaemia(self) -> float | None:
        return self.tally.share_range[0] if self.enough_cells and not self.provisional else None

    @property
    def interval(self) -> tuple[float, float] | None:
        return (
            None
            if self.parasitaemia is None
            else exact_interval(self.tally.parasitized, self.tally.red_cells)
        )

    @property
    def parasites_per_ul(self) -> int | None:
        return (
            None if self.parasitaemia is None else round(self.parasitaemia * self.red_cells_per_ul)
        )

    @property
    def severe(self) -> bool:
        """On confirmed parasites alone."""
        schizonts = "schizont" in self.tally.stages_seen and self.species in ("falciparum", "mixed")
        return schizonts or self.tally.share_range[0] >= self.settings.severe_share

    @property
    def may_be_severe(self) -> bool:
        unnamed_schizonts = "schizont" in self.tally.stages_seen and self.species in (
            None,
            "undetermined",
        )
        return (
            self.severe
            or unnamed_schizonts
            or self.tally.share_range[1] >= self.settings.severe_share
        )

    @property
    def headline(self) -> str:
        tally, cells = self.tally, f"{self.tally.red_cells:,} red cells"
        if not tally.fields:
            return "No fields yet"
        if self.provisional:
            if self.enough_cells:
                return "Provisional: {} to {}".format(*map(percent, tally.share_range))
            return (
                f"Provisional: {tally.parasitized} to {tally.parasitized + tally.called} "
                f"parasitized in {cells}"
            )
        if not tally.stages_seen:
            return f"No {'malaria ' if tally.other_organisms else ''}parasites seen in {cells}"
        if tally.stages_seen == {"gametocyte"}:
            return f"Gametocytes only, in {cells}"
        if not tally.parasitized:
            return f"Parasites seen, outside the {cells} counted"
        if self.parasitaemia is None:
            return f"Parasites seen in {tally.parasitized} of {cells}"
        return f"Parasitaemia {percent(self.parasitaemia)}"

    @property
    def details(self) -> list[str]:
        tally, lines = self.tally, []
        if self.provisional and tally.fields:
            lines.append(
                f"{tally.parasitized} confirmed and {tally.called} called by the model in "
                f"{tally.red_cells:,} red cells. "
                f"Other cells to decide: {tally.undecided - tally.called}."
            )
            if self.enough_cells:
                low, high = map(
                    percent, exact_interval(tally.parasitized + tally.called, tally.red_cells)
                )
                lines.append(f"If the model is right in each, the 95% interval is {low} to {high}.")
        elif self.interval and tally.parasitized:
            low, high = map(percent, self.interval)
            lines.append(
                f"{tally.parasitized} of {tally.red_cells:,} red cells; exact 95% interval {low} "
                f"to {high}."
            )
            lines.append(f"{self.parasites_per_ul:,} parasites per µL, {self._density_basis}.")
        elif tally.red_cells and not tally.stages_seen:
            bound = float(f"{bound_when_none_seen(tally.red_cells) * self.red_cells_per_ul:.2g}")
            lines.append(
                f"This still allows up to about {bound:,.0f} parasites per µL (one-sided 95%), "
                f"{self._density_basis}. "
                "A thin film cannot rule out malaria."
            )
        return lines + self._remarks

    @property
    def _density_basis(self) -> str:
        whose = "the patient's" if self.measured_red_cells_per_ul else "an assumed"
        return f"at {whose} {self.red_cells_per_ul:,} red cells per µL"

    @property
    def _remarks(self) -> list[str]:
        tally, lines = self.tally, []
        if tally.waiting:
            lines.append(f"Pictures still to be analysed: {tally.waiting}.")
        if tally.gametocytes:
            lines.append(f"Gametocytes: {tally.gametocytes}, not in the parasitaemia.")
        if outside := sum(tally.stages_outside.values()):
            lines.append(
                f"Parasites in cells at an edge or seen twice, and so not counted: {outside}."
            )
        if tally.other_organisms:
            lines.append(f"Cells with another organism: {tally.other_organisms}.")
        if tally.fields and not self.enough_cells:
            lines.append(
                f"Under {self.settings.fewest_red_cells} red cells give no percentage. Add more "
                "fields."
            )
        return lines
