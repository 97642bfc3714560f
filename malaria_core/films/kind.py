"""What a kind of film owns: its labels, its verdicts and its counting rule."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from malaria_core.system.statistics import bound_when_none_seen, exact_interval

UNSURE = "unsure"
"""The verdict, on any film, that leaves a cell to a supervisor."""


@dataclass(frozen=True)
class CountingRule:
    """Parasites are counted against reference cells, of which a µL holds a known number.

    The methods suit parasites that lie inside those cells. Another kind of film overrides them.
    """

    reference_name: str
    """In the plural, such as "red cells"."""
    reference_labels: tuple[str, ...]
    """The denominator."""
    parasitized_labels: tuple[str, ...]
    """The numerator. Any other parasite is reported apart."""
    parasites_inside: bool
    """Whether a parasite lies in a reference cell, and so stands for one."""
    fewest: int
    """Fewer reference cells give no share, and cannot be signed as clear."""
    fewest_when_light: int
    """A report says so when a light infection's count rests on fewer reference cells."""
    target: int
    assumed_per_ul: int
    enough_parasites: int = 200
    """Once the first fields hold so many, the others are not needed."""
    urgent_labels: tuple[str, ...] = ()
    """Calls that a person sees even in a field that is not needed."""

    def parasitized(self, parasites: Mapping[str, int]) -> int:
        """The numerator, from the number of parasites of each label."""
        return sum(parasites.get(label, 0) for label in self.parasitized_labels)

    def share(self, parasitized: int, reference_cells: int) -> float | None:
        """None where the reference cells are too few."""
        return parasitized / reference_cells if reference_cells >= self.fewest else None

    def interval(self, parasitized: int, reference_cells: int) -> tuple[float, float] | None:
        """The two-sided 95% interval of the share, where there is one."""
        if self.share(parasitized, reference_cells) is None:
            return None
        return exact_interval(parasitized, reference_cells)

    def bound_when_none_seen(self, reference_cells: int) -> float:
        """The highest share that seeing no parasite still allows (one-sided 95%)."""
        return bound_when_none_seen(reference_cells)

    def is_enough(self, parasitized: int, reference_cells: int) -> bool:
        """Whether an infection is so heavy that no more fields need to be counted."""
        return parasitized >= self.enough_parasites and reference_cells >= self.fewest

    def cells_wanted(self, parasitized: int) -> int:
        """How many reference cells should be counted, with so many parasites found so far."""
        return self.target

    def progress(self, parasitized: int, reference_cells: int) -> float:
        """From 0 to 1, at which counting can stop."""
        if self.is_enough(parasitized, reference_cells):
            return 1.0
        return min(1.0, reference_cells / self.cells_wanted(parasitized))


@dataclass(frozen=True)
class FilmKind:
    """Storing, reviewing and counting know a film through this alone."""

    name: str
    """As the store holds it."""
    title: str
    label_names: Mapping[str, str]
    """Each label that the model can give, in the order in which they are reviewed."""
    label_colours: Mapping[str, str]
    parasite_labels: tuple[str, ...]
    """Each is also a verdict."""
    verdict_names: Mapping[str, str]
    verdict_keys: Mapping[str, str]
    label_of_verdict: Mapping[str, str]
    """The label that a right model would have given, for each verdict but UNSURE."""
    rule: CountingRule
    shipped_folder: Path
    """Of the model that comes with the program."""
    is_sparse: bool = False
    """Its cells are few. So pictures are matched by every speck, and dust can pass for one."""

    def proposed_verdict(self, label: str) -> str:
        """The first verdict that agrees with the model's label."""
        return next(verdict for verdict, meant in self.label_of_verdict.items() if meant == label)

    def agrees(self, verdict: str, label: str | None) -> bool:
        """Whether the model gave the label that suits a verdict, as far as its labels go."""
        meant = self.label_of_verdict[verdict]
        return meant == label or (meant not in self.label_names and label in self.parasite_labels)
