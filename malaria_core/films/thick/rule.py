"""Counting on a thick film: parasites lie beside the white cells, so their share can pass 1."""

from dataclasses import dataclass

from malaria_core.films.kind import CountingRule
from malaria_core.system.statistics import exact_interval

FIELDS_TO_CLEAR = 100
"""At the eyepiece, where they stand for the rule's `target` of white cells."""
_HEAVY_IN_A_FIELD = 100
_HEAVY_PARASITES = 500


@dataclass(frozen=True)
class ThickRule(CountingRule):
    """It stops at `fewest` white cells with `enough_parasites`, else at `fewest_when_light`."""

    heavy_per_ul: int = 80_000
    """From this density, parasites are counted on the thin film instead."""

    def share(self, parasitized: int, reference_cells: int) -> float | None:
        """Parasites to one white cell. None without any."""
        return parasitized / reference_cells if reference_cells else None

    def interval(self, parasitized: int, reference_cells: int) -> tuple[float, float] | None:
        """Exact for the ratio of two Poisson counts: given their sum, either one is binomial."""
        if not reference_cells:
            return None
        low, high = exact_interval(parasitized, parasitized + reference_cells)
        return low / (1 - low), high / (1 - high)

    def bound_when_none_seen(self, reference_cells: int) -> float:
        bound = super().bound_when_none_seen(reference_cells)
        return bound / (1 - bound)

    def is_too_heavy(self, parasitized: int, reference_cells: int, per_ul: int) -> bool:
        """Whether the density, at `per_ul` white cells, calls for the thin film."""
        dense = parasitized * per_ul >= self.heavy_per_ul * reference_cells
        return dense and parasitized >= self.enough_parasites

    def is_too_crowded(self, parasitized: int, fields: int) -> bool:
        """The same, by the parasites in a whole field at the eyepiece."""
        return parasitized >= _HEAVY_IN_A_FIELD * max(fields, 1)

    def is_enough(self, parasitized: int, reference_cells: int) -> bool:
        # Few white cells give a rough ratio, so a heavy infection needs many parasites to stop.
        heavy = self.is_too_heavy(parasitized, reference_cells, self.assumed_per_ul)
        return super().is_enough(parasitized, reference_cells) or (
            heavy and parasitized >= _HEAVY_PARASITES
        )

    def cells_wanted(self, parasitized: int) -> int:
        if not parasitized:
            return self.target
        return self.fewest if parasitized >= self.enough_parasites else self.fewest_when_light
