"""One conclusion for a specimen, from its films and its rapid test, and how urgent it is."""

from dataclasses import dataclass

from malaria_core.films.registry import film_kind
from malaria_core.films.thin.kind import THIN
from malaria_core.laboratory.reports.film_results import FilmResult
from malaria_core.laboratory.reports.report import Conclusion
from malaria_core.laboratory.settings import Settings
from malaria_core.laboratory.specimens.tallies import tallies_of
from malaria_core.laboratory.wording import organism
from malaria_core.store.tables import Specimen

_MAY_BE_FALCIPARUM = {"falciparum", "mixed", "undetermined"}


@dataclass(frozen=True)
class Result:
    """A specimen as it stands now. Once it is signed, its report is shown in place of this."""

    films: dict[str, FilmResult]
    settings: Settings
    waiting: int = 0
    """Pictures that are not analysed yet."""
    species: str | None = None
    thick_film: str | None = None
    rapid_test: str | None = None
    mixed_species: tuple[str, ...] = ()

    @classmethod
    def of(cls, specimen: Specimen, settings: Settings) -> "Result":
        """From the specimen's stored tallies."""
        measured_per_ul = {THIN.name: specimen.red_cells_per_ul}
        films = {}
        for name, tally in tallies_of(specimen).items():
            kind = film_kind(name)
            films[name] = FilmResult(
                kind, settings.rule_of(kind), tally, measured_per_ul.get(name), specimen.waiting > 0
            )
        return cls(
            films,
            settings,
            specimen.waiting,
            specimen.species,
            specimen.thick_film,
            specimen.rapid_test,
            tuple(specimen.mixed_species),
        )

    @property
    def undecided(self) -> int:
        """Cells that wait for a verdict."""
        return sum(film.tally.undecided for film in self.films.values())

    @property
    def unsure(self) -> int:
        """Those of the undecided that wait for a supervisor."""
        return sum(film.tally.unsure for film in self.films.values())

    @property
    def stages_seen(self) -> set[str]:
        """Confirmed in the photographs of any film."""
        return {stage for film in self.films.values() for stage in film.tally.stages_seen}

    @property
    def parasites_seen(self) -> bool:
        """On either film, by a person."""
        return bool(self.stages_seen) or self.thick_film == "positive"

    @property
    def enough_cells(self) -> bool:
        """Whether any film could be signed as clear."""
        return any(film.enough_cells for film in self.films.values())

    @property
    def needs_fields(self) -> bool:
        """Whether there are too few cells for the count that is due."""
        short = any(film.is_short_for_a_light_infection for film in self.films.values())
        return short or not self.enough_cells

    @property
    def alerts(self) -> list[str]:
        """The alert thresholds that confirmed parasites reach."""
        return self._alerts(self.species, called_too=False)

    @property
    def may_alert(self) -> bool:
        """Whether the undecided calls, or a species still to be named, could raise one."""
        return bool(self._alerts(self.species or "undetermined", called_too=True))

    def _alerts(self, species: str | None, *, called_too: bool) -> list[str]:
        settings = self.settings
        present = set(self.mixed_species) if len(self.mixed_species) > 1 else {species}
        alerts = []
        shares = {name: film.share_range[called_too] for name, film in self.films.items()}
        per_ul = [shares[name] * film.reference_per_ul for name, film in self.films.items()]
        if shares.get(THIN.name, 0) >= settings.severe_share:
            alerts.append(
                "The parasitaemia reaches the laboratory's alert threshold of "
                f"{100 * settings.severe_share:g}%."
            )
        if "schizont" in self.stages_seen and species == "falciparum":
            alerts.append("Schizonts of P. falciparum were seen.")
        elif "schizont" in self.stages_seen and present & _MAY_BE_FALCIPARUM:
            alerts.append("Schizonts were seen, and they may be of P. falciparum.")
        if (
            "knowlesi" in present
            and round(max(per_ul, default=0)) >= settings.knowlesi_alert_per_ul
        ):
            alerts.append(
                "P. knowlesi reaches the laboratory's alert threshold of "
                f"{settings.knowlesi_alert_per_ul:,} per µL."
            )
        return alerts

    @property
    def headline(self) -> str:
        """The one conclusion, in a line."""
        # A film that shows parasites, or may yet, speaks before one that is clear.
        film = max(
            self.films.values(),
            key=lambda film: (film.provisional, bool(film.tally.stages_seen)),
            default=None,
        )
        finding = film.finding if film else "being analysed" if self.waiting else "no fields yet"
        name = organism(self.species, self.mixed_species)
        if film and not film.provisional and film.tally.stages_seen:
            # The thick film's parasites may be asexual, which "gametocytes only" would deny.
            beside = self.thick_film == "positive" and not film.parasitized
            return f"{name}: {'thick film positive; ' if beside else ''}{finding}"
        if self.thick_film == "positive":
            if film and not film.provisional:
                return f"{name}: thick film positive; none found in {film.examined}"
            return f"{name}: thick film positive" + (f"; {finding}" if film else "")
        if self.rapid_test == "positive" and not self.stages_seen:
            return f"Rapid test positive; {finding}"
        return finding[0].upper() + finding[1:]

    @property
    def details(self) -> list[str]:
        """Sentences that explain the headline."""
        lines = [
            f"{film.kind.title}: {line}" if len(self.films) > 1 else line
            for film in self.films.values()
            for line in film.details
        ]
        if self.thick_film == "positive" and not self.stages_seen:
            lines.insert(0, "Parasites were seen on the thick film, at the eyepiece.")
        if self.rapid_test == "positive" and not self.parasites_seen:
            lines.append(
                "A positive rapid test with nothing on the films can mean a low density of "
                "parasites, or a recent infection."
            )
        if self.waiting:
            lines.append(f"Pictures still to be analysed: {self.waiting}.")
        return lines

    @property
    def conclusion(self) -> Conclusion:
        """What a signature would freeze."""
        return Conclusion(
            headline=self.headline,
            details=self.details,
            parasites_seen=self.parasites_seen,
            alerts=self.alerts,
            films={name: film.count for name, film in self.films.items()},
            species=self.species if self.parasites_seen else None,
            mixed_species=list(self.mixed_species) if self.parasites_seen else [],
            thick_film=self.thick_film or "not done",
            rapid_test=self.rapid_test or "not done",
        )
