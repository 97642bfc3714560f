"""The `malaria` command. Each command imports what it needs only when it runs."""

import gc
import os
import sys
from typing import Any

import typer
from typer.core import TyperGroup

from malaria_core.cli import analyze, classify, doctor, safekeeping, serve, study, users
from malaria_core.cli.bench import command as bench_command
from malaria_core.cli.common import say
from malaria_core.cli.demo import command as demo_command
from malaria_core.cli.learning import adapt, compare, data, evaluate, train
from malaria_core.errors import MalariaError


class _Commands(TyperGroup):
    """An error that is written for the user ends any command with its message and status 2."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except MalariaError as error:
            say(f"Error: {error}")
            raise typer.Exit(2) from error


app = typer.Typer(
    cls=_Commands,
    help="Count and review malaria parasites in photographs, videos and scans of thin and thick "
    "blood films. For research use.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    demo_command.demo,
    serve.serve,
    analyze.analyze,
    study.study,
    classify.classify,
    evaluate.evaluate,
    train.train,
    compare.compare,
    adapt.adapt,
    bench_command.bench,
    safekeeping.verify,
    safekeeping.backup,
    safekeeping.restore,
    safekeeping.export,
    safekeeping.erase,
    doctor.doctor,
):
    app.command()(command)
app.add_typer(data.app, name="data")
app.add_typer(users.app, name="users")


def main() -> None:
    """What the `malaria` script runs."""
    # Fields run side by side, and threads within NumPy's small products only get in their way.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # At its default pace, the collector takes a tenth of the start-up to find nothing.
    gc.set_threshold(50_000)
    # A Windows pipe has no letter for κ or µ, nor for many a file's name.
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    app()
