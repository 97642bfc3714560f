"""What may be said of a thin film: its parasitaemia."""

from malaria_core.films.thin.kind import LIGHT_SHARE
from malaria_core.laboratory.reports.film_results import FilmResult
from malaria_core.laboratory.wording import percent, percent_range
from malaria_core.language import phrase


class ThinResult(FilmResult):
    """Parasitized red cells among all red cells."""

    @property
    def is_short(self) -> bool:
        is_light = self.share_range[1] < LIGHT_SHARE
        return is_light and self.tally.reference_cells < self.rule.fewest_when_light

    def _range(self) -> str:
        if self.enough_cells:
            return percent_range(*self.share_range)
        up_to = f" to {self.parasitized + self.called}" if self.called else ""
        found = f"{self.parasitized}{up_to}"
        return phrase(f"{found} parasitized in {self.examined}")

    def _amount(self) -> str:
        if not self.enough_cells:
            return phrase(f"parasites seen in {self.parasitized} of {self.examined}")
        return phrase(f"parasitaemia {percent(self.share_range[0])}")

    def _range_details(self) -> list[str]:
        lines = super()._range_details()
        at_most = self.rule.interval(self.parasitized + self.called, self.tally.reference_cells)
        if at_most and self.called:
            lines.append(
                phrase(
                    f"If the model is right in each, the 95% interval is {percent_range(*at_most)}."
                )
            )
        return lines

    def _count_details(self) -> list[str]:
        count = self.count
        if count.interval and count.parasitized:
            return [
                phrase(
                    f"{count.parasitized} of {self.examined}; exact 95% interval "
                    f"{percent_range(*count.interval)}."
                ),
                phrase(f"{count.parasites_per_ul:,} parasites per µL, {self.basis}."),
            ]
        if count.still_allowed_per_ul:
            return [f"{self._bound_sentence()} " + phrase("A thin film cannot rule out malaria.")]
        return []

    def _remarks(self) -> list[str]:
        rule = self.rule
        lines = super()._remarks()
        if not self.enough_cells:
            lines.append(phrase(f"Under {rule.fewest:,} red cells give no percentage."))
        if self.is_short:
            lines.append(
                phrase(
                    f"With under {LIGHT_SHARE:.0%} infected, {rule.fewest_when_light:,} red cells "
                    "should be counted. This count is "
                    f"{rule.fewest_when_light - self.tally.reference_cells:,} short."
                )
            )
        return lines
