"""One conclusion for a specimen, from its films and its rapid test, and how urgent it is."""

from dataclasses import dataclass

from malaria_core.films.thick.kind import THICK
from malaria_core.films.thin.kind import THIN
from malaria_core.laboratory.reports.film_results import FilmResult, none_seen
from malaria_core.laboratory.reports.report import Conclusion
from malaria_core.laboratory.reports.thick_results import EyepieceResult, ThickResult
from malaria_core.laboratory.reports.thin_results import ThinResult
from malaria_core.laboratory.settings import Settings
from malaria_core.laboratory.specimens.eyepiece import EYEPIECE, count_of
from malaria_core.laboratory.specimens.tallies import tallies_of
from malaria_core.laboratory.wording import organism
from malaria_core.language import phrase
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
    red_cells_per_ul: int = THIN.rule.assumed_per_ul
    is_culture: bool = False
    """It is no patient's, so it raises no alert."""

    @classmethod
    def of(cls, specimen: Specimen, settings: Settings) -> "Result":
        """From the specimen's stored tallies."""
        tallies = tallies_of(specimen)
        waits = specimen.waiting > 0
        red, white = specimen.red_cells_per_ul, specimen.white_cells_per_ul
        films: dict[str, FilmResult] = {}
        if tally := tallies.get(THIN.name):
            films[THIN.name] = ThinResult(THIN, settings.rule_of(THIN), tally, red, waits)
        if tally := tallies.get(THICK.name):
            films[THICK.name] = ThickResult(THICK, settings.thick_rule, tally, white, waits)
        if (count := count_of(specimen)) and count.presses:
            films[EYEPIECE] = EyepieceResult(
                THICK, settings.thick_rule, count.tally, white, not count.finished, counting=count
            )
        return cls(
            films,
            settings,
            specimen.waiting,
            specimen.species,
            specimen.thick_film,
            specimen.rapid_test,
            tuple(specimen.mixed_species),
            red or settings.assumed_red_cells_per_ul,
            specimen.is_culture,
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
        """Confirmed in the photographs of any film, or counted at the eyepiece."""
        return {stage for film in self.films.values() for stage in film.stages_seen}

    @property
    def photographed(self) -> dict[str, FilmResult]:
        """The films that have fields."""
        return {name: film for name, film in self.films.items() if name != EYEPIECE}

    @property
    def is_being_counted(self) -> bool:
        """Whether a count at the eyepiece is begun and not finished."""
        return EYEPIECE in self.films and self.films[EYEPIECE].provisional

    @property
    def thick_film_reading(self) -> str:
        """One word for the thick film, from its counts and from what a person entered."""
        counts = [film for film in self.films.values() if film.kind is THICK]
        if any(film.stages_seen for film in counts):
            return "positive"
        if self.thick_film in (None, "not done"):
            if any(film.provisional for film in counts):
                return phrase("provisional")
            return phrase("no parasites seen") if counts else "not done"
        return str(self.thick_film)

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
        films = [film for film in self.films.values() if film.parasitized] or self.films.values()
        return all(film.is_short or not (film.enough_cells or film.kind is THICK) for film in films)

    @property
    def alerts(self) -> list[str]:
        """The alert thresholds that confirmed parasites reach."""
        return self._alerts(self.species, called_too=False)

    @property
    def may_alert(self) -> bool:
        """Whether the undecided calls, or a species still to be named, could raise one."""
        return bool(self._alerts(self.species or "undetermined", called_too=True))

    def _alerts(self, species: str | None, *, called_too: bool) -> list[str]:
        if self.is_culture:
            return []
        settings = self.settings
        present = set(self.mixed_species) if len(self.mixed_species) > 1 else {species}
        alerts = []
        shares = {name: film.share_range[called_too] for name, film in self.films.items()}
        per_ul = [shares[name] * film.reference_per_ul for name, film in self.films.items()]
        threshold = 100 * settings.severe_share
        on_thick_films = (
            density for name, density in zip(self.films, per_ul, strict=True) if name != THIN.name
        )
        if shares.get(THIN.name, 0) >= settings.severe_share:
            alerts.append(
                phrase(
                    f"The parasitaemia reaches the laboratory's alert threshold of {threshold:g}%."
                )
            )
        elif round(max(on_thick_films, default=0)) >= settings.severe_share * self.red_cells_per_ul:
            alerts.append(
                phrase(
                    f"The thick film's density reaches the laboratory's alert threshold of "
                    f"{threshold:g}% parasitaemia."
                )
            )
        if "schizont" in self.stages_seen and species == "falciparum":
            alerts.append(phrase("Schizonts of P. falciparum were seen."))
        elif "schizont" in self.stages_seen and present & _MAY_BE_FALCIPARUM:
            alerts.append(phrase("Schizonts were seen, and they may be of P. falciparum."))
        if (
            "knowlesi" in present
            and round(max(per_ul, default=0)) >= settings.knowlesi_alert_per_ul
        ):
            alerts.append(
                phrase(
                    "P. knowlesi reaches the laboratory's alert threshold of "
                    f"{settings.knowlesi_alert_per_ul:,} per µL."
                )
            )
        return alerts

    @property
    def headline(self) -> str:
        """The one conclusion, in a line."""
        films = list(self.films.values())
        # A film that shows parasites, or may yet, speaks before one that is clear.
        telling = [film for film in films if film.provisional or film.stages_seen]
        is_final = not any(film.provisional for film in films)
        examined = " and ".join(film.examined for film in films)
        finding = self._finding(telling, examined)
        name = organism(self.species, self.mixed_species)
        read_as_positive = self.thick_film == "positive"
        on_thick_film = f"{name}: {phrase('thick film positive')}"
        if any(film.stages_seen and not film.provisional for film in films):
            # The thick film's parasites may be asexual, which "gametocytes only" would deny.
            beside = read_as_positive and not any(film.parasitized for film in films)
            return f"{on_thick_film}; {finding}" if beside else f"{name}: {finding}"
        if read_as_positive and films and is_final:
            return f"{on_thick_film}; " + phrase(f"none found in {examined}")
        if read_as_positive:
            return f"{on_thick_film}; {finding}" if films else on_thick_film
        if self.rapid_test == "positive" and not self.stages_seen:
            return phrase(f"Rapid test positive; {finding}")
        return finding[0].upper() + finding[1:]

    def _finding(self, telling: list[FilmResult], examined: str) -> str:
        films = list(self.films.values())
        if not films:
            return phrase("being analysed") if self.waiting else phrase("no fields yet")
        if len(films) == 1:
            return films[0].finding
        if telling:
            final, unfinished = (
                "; ".join(
                    f"{film.figure} ({film.title.lower()})"
                    for film in telling
                    if film.provisional == provisional
                )
                for provisional in (False, True)
            )
            return "; ".join(
                filter(None, [final, unfinished and phrase(f"provisional: {unfinished}")])
            )
        is_full = any(film.kind is THICK and not film.is_short for film in films)
        has_others = any(film.tally.other_organisms for film in films)
        return none_seen(examined, of_malaria=is_full or has_others)

    @property
    def details(self) -> list[str]:
        """Sentences that explain the headline."""
        lines = []
        for film in self.films.values():
            if len(self.films) == 1:
                lines += film.details
            elif film.details:
                lines.append(f"{film.title}: {' '.join(film.details)}")
        if self.thick_film == "positive" and not self.stages_seen:
            lines.insert(0, phrase("Parasites were seen on the thick film, at the eyepiece."))
        if self.rapid_test == "positive" and not self.parasites_seen:
            lines.append(
                phrase(
                    "A positive rapid test with nothing on the films can mean a low density of "
                    "parasites, or a recent infection."
                )
            )
        if self.waiting:
            lines.append(phrase(f"Pictures still to be analysed: {self.waiting}."))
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
            thick_film=self.thick_film_reading,
            rapid_test=self.rapid_test or "not done",
        )
