"""What may be said of a thick film, photographed or read at the eyepiece: its density."""

from dataclasses import dataclass
from functools import cache

from malaria_core.films.thick.card import Card
from malaria_core.films.thick.kind import THICK
from malaria_core.films.thick.rule import FIELDS_TO_CLEAR, ThickRule
from malaria_core.laboratory.reports.film_results import FilmResult
from malaria_core.laboratory.reports.report import FilmCount
from malaria_core.laboratory.specimens.eyepiece import EyepieceCount
from malaria_core.laboratory.wording import counted, density_range
from malaria_core.language import phrase
from malaria_core.system.statistics import exact_interval


@cache
def found_share() -> float:
    """The least share of parasites that the model calls: the low end of its interval on `val`."""
    measured = Card.read(THICK.shipped_folder).validation
    return exact_interval(measured["called"], measured["parasites"])[0]


@dataclass(frozen=True)
class ThickResult(FilmResult):
    """Parasites against white cells, in photographs."""

    rule: ThickRule

    @property
    def is_too_heavy(self) -> bool:
        """Whether the parasites should be counted on the thin film instead."""
        cells = self.tally.reference_cells
        return self.rule.is_too_heavy(self.parasitized, cells, self.reference_per_ul)

    @property
    def is_short(self) -> bool:
        wanted = self.rule.cells_wanted(self.parasitized + self.called)
        return self.tally.reference_cells < wanted and not self.is_too_heavy

    @property
    def still_allowed_per_ul(self) -> float | None:
        bound = super().still_allowed_per_ul
        return bound and bound / found_share()

    def _names_malaria(self) -> bool:
        return super()._names_malaria() or not self.is_short

    def _range(self) -> str:
        if not self.tally.reference_cells:
            return phrase(
                f"{self.parasitized + self.called} possible parasites, and no white cell yet"
            )
        low, high = (share * self.reference_per_ul for share in self.share_range)
        return phrase(f"{density_range(low, high)} parasites per µL")

    def _amount(self) -> str:
        if not self.tally.reference_cells:
            return phrase("parasites seen, with no white cell to count them against")
        return phrase(f"{self.count.parasites_per_ul:,} parasites per µL")

    def _count_details(self) -> list[str]:
        count = self.count
        if count.interval and count.parasitized:
            low, high = (share * self.reference_per_ul for share in count.interval)
            return [
                phrase(
                    f"{counted(count.parasitized, 'asexual parasite')} against {self.examined}, in "
                    f"{counted(count.fields, 'field')}."
                ),
                phrase(f"Exact 95% interval {density_range(low, high)} per µL, {self.basis}."),
            ]
        return self._clear_details() if count.still_allowed_per_ul else []

    def _clear_details(self) -> list[str]:
        missed = 1 - found_share()
        allowance = phrase(f"This allows for the model to miss {missed:.0%} of the parasites.")
        return [
            f"{self._bound_sentence()} {allowance}",
            *([] if self.tally.reviewed else [phrase("The model found no candidate to review.")]),
        ]

    def _remarks(self) -> list[str]:
        lines = super()._remarks()
        if self.is_too_heavy:
            lines.append(
                phrase(
                    "There are too many parasites for a sound count on a thick film. Count them on "
                    "the thin film."
                )
            )
        elif self.is_short and not self.more_to_come:
            lines.append(self._shortfall())
        return lines

    def _shortfall(self) -> str:
        wanted = self.rule.cells_wanted(self.parasitized + self.called)
        return phrase(
            f"The count needs {wanted:,} white cells, and is "
            f"{wanted - self.tally.reference_cells:,} short."
        )


@dataclass(frozen=True, kw_only=True)
class EyepieceResult(ThickResult):
    """The same, counted by a person at the microscope."""

    counting: EyepieceCount

    @property
    def title(self) -> str:
        return phrase("Thick film at the eyepiece")

    @property
    def _has_white_cells(self) -> bool:
        """Nobody has to count them while looking for a first parasite."""
        return self.tally.reference_cells >= self.tally.fields

    @property
    def _cells_examined(self) -> int:
        if self._has_white_cells:
            return self.tally.reference_cells
        return self.tally.fields * self.rule.target // FIELDS_TO_CLEAR

    @property
    def enough_cells(self) -> bool:
        return self._cells_examined >= self.rule.fewest or self.tally.fields >= FIELDS_TO_CLEAR

    @property
    def stages_seen(self) -> set[str]:
        return {*super().stages_seen, *self.counting.stages}

    @property
    def is_too_heavy(self) -> bool:
        return self.counting.is_too_heavy(self.rule, self.reference_per_ul)

    @property
    def is_short(self) -> bool:
        return super().is_short if self.parasitized else self.tally.fields < FIELDS_TO_CLEAR

    @property
    def still_allowed_per_ul(self) -> float | None:
        if self.stages_seen or self.provisional or not self._cells_examined:
            return None
        return self.rule.bound_when_none_seen(self._cells_examined) * self.reference_per_ul

    @property
    def count(self) -> FilmCount:
        return super().count.model_copy(
            update={"reviewed": None, "stages_named": self.counting.stages}
        )

    @property
    def examined(self) -> str:
        return super().examined if self.parasitized else counted(self.tally.fields, "field")

    def _range(self) -> str:
        return phrase("being counted at the eyepiece")

    def _range_details(self) -> list[str]:
        return [
            phrase(
                f"So far, {counted(self.parasitized, 'asexual parasite')} and "
                f"{counted(self.tally.reference_cells, 'white cell')}."
            )
        ]

    def _clear_details(self) -> list[str]:
        cells = self._cells_examined
        how = (
            phrase(f"{cells:,} white cells were counted.")
            if self._has_white_cells
            else phrase(f"{cells:,} white cells are assumed for these fields.")
        )
        return [f"{self._bound_sentence()} {how}"]

    def _shortfall(self) -> str:
        if self.parasitized:
            return super()._shortfall()
        return phrase(
            f"The count needs {FIELDS_TO_CLEAR} fields, and is "
            f"{FIELDS_TO_CLEAR - self.tally.fields} short."
        )
