"""`gomoku-zero report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gomoku.errors import require


def command(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Run folders, shown side by side.")],
    out: Annotated[Path, Option(metavar="FILE", help="The HTML page to write.")] = Path("report.html"),
    plots: Annotated[
        Path | None,
        Option(
            "--plots",
            "--png",
            metavar="DIR",
            help="Also write the plots there as PNG, SVG and PDF, and their numbers as CSV.",
        ),
    ] = None,
) -> None:
    """Write one self-contained HTML page on one run or several."""
    require(out.suffix.lower() in (".html", ".htm"), f"{out}: the name must end in .html")
    from alphazero.studies.report import write_report

    write_report(runs, out, plots)
    print(f"Wrote {out}.")
