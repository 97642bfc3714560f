"""`malaria doctor`."""

import json

import typer

from malaria_core.cli.common import AsJson, print_table


def doctor(as_json: AsJson = False) -> None:
    """Report the versions, the GPU, the models and the store, and how to fix what is wrong."""
    from malaria_core.cli.checkup import checkup

    findings = list(checkup())
    if as_json:
        print(json.dumps({"findings": [finding._asdict() for finding in findings]}))
    else:
        print_table(["Checked", "Found", "To fix it"], findings)
    raise typer.Exit(1 if any(finding.remedy for finding in findings) else 0)
