"""A study's slides, analysed and counted without a store."""

from collections import Counter
from collections.abc import Iterator

from malaria_core.films.recognising import Models
from malaria_core.laboratory.counts import ModelCount
from malaria_core.laboratory.overlap import as_one_specimen
from malaria_core.laboratory.studies.plans import Plan
from malaria_core.laboratory.studies.slides import Slide
from malaria_core.laboratory.studies.stored import IN_ANOTHER_SLIDE, SIMULATED, warning_lines
from malaria_core.pipeline import LOCAL, Engine, analyse
from malaria_core.records import Field, Rejection
from malaria_core.system.progress import track


def count_slides(
    plan: Plan, models: Models | None = None, film: str | None = None, engine: Engine = LOCAL
) -> Iterator[tuple[Slide, list[Rejection]]]:
    """Each slide as one specimen, with its refused files. Only one slide's cells are held."""
    slide_of: dict[str, str] = {}
    for name, files in track(plan.folder.slides.items(), "Analysing slides"):
        count = ModelCount()
        warnings = Counter[str]()
        refused = []
        for result in as_one_specimen(analyse(files, models, film=film, engine=engine)):
            if not isinstance(result, Field):
                refused.append(result)
                continue
            count.add(result.cells)
            warnings.update([*result.warnings, *([SIMULATED] if result.simulated else [])])
            if slide_of.setdefault(result.digest, name) != name:
                warnings[IN_ANOTHER_SLIDE] += 1
        lines = warning_lines(warnings, len(refused))
        yield Slide.unstored(plan.described[name], count.tallies(), lines), refused
