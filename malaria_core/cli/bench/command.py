"""`malaria bench`."""

import json
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

import typer

from malaria_core.cli.common import AsJson, load_model, print_table, say


def bench(
    only: Annotated[
        Literal[
            "all", "speed", "command", "thick", "video", "scan", "study", "growth", "dashboard"
        ],
        typer.Option(help="Time just this part."),
    ] = "all",
    specimens: Annotated[
        int, typer.Option(min=2, help="The dashboard's store. A tenth of it is timed too.")
    ] = 2000,
    gigapixels: Annotated[int, typer.Option(min=1, max=9, help="The scan's size.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Time the analysis beside the papers' recipe, the command, and the dashboard."""
    from malaria_core.cli.bench import analysis, growth, study, sweeps
    from malaria_core.cli.bench.samples import samples, thick_photos
    from malaria_core.system.progress import track

    load_model(None)
    with tempfile.TemporaryDirectory(prefix="malaria-bench-", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder)
        parts = []
        fields, photos = samples(scratch)
        if only in ("all", "speed"):
            parts += [
                analysis.against_recipe(fields, scratch),
                analysis.against_recipe(photos, scratch),
            ]
        if only in ("all", "command"):
            parts.append(analysis.whole_command(photos, scratch, analysis.COMMAND_PHOTOS))
        if only in ("all", "thick"):
            thick = thick_photos(scratch)
            parts.append(analysis.whole_command(thick, scratch, analysis.THICK_PHOTOS))
        if only in ("all", "video"):
            parts.append(sweeps.videos(scratch))
        if only in ("all", "scan"):
            parts.append(sweeps.scan(fields, scratch, gigapixels))
        if only in ("all", "study"):
            parts.append(study.whole_study(fields, scratch))
        if only in ("all", "growth"):
            parts.append(growth.commands(fields, scratch))
        if only in ("all", "dashboard") and _has_browser():
            from malaria_core.cli.bench.dashboard import dashboard

            for size in sorted({max(2, specimens // 10), specimens}):
                parts += [dashboard(fields, scratch, size), study.record_pages(scratch, size)]
        timings = [timing for part in track(parts, "Timing") for timing in part]
    if as_json:
        print(json.dumps({"timings": [timing._asdict() for timing in timings]}))
    else:
        print_table(
            ["Timing", "Value", "Unit"],
            (
                [name, f"{value:.3g}" if value < 100 else f"{value:.0f}", unit]
                for name, value, unit in timings
            ),
        )


def _has_browser() -> bool:
    if find_spec("playwright"):
        from malaria_core.cli.bench.browser import find_chromium

        if find_chromium():
            return True
    say(
        "The dashboard is not timed: that needs the dev extra, and Chromium on PATH or in "
        "MALARIA_CHROMIUM."
    )
    return False
