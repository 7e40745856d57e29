"""`gomoku-zero export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from alphazero.cli.games import RuleOfNet
from gomoku.errors import require


def command(
    model: Annotated[str, Argument(help="A model file, a run folder, or net for the shipped network.")],
    out: Annotated[Path, Argument(help="The .onnx file to write.")],
    rule: RuleOfNet = None,
) -> None:
    """Write a model as an ONNX file, checked against PyTorch."""
    from alphazero.nn.model import load_model

    require(out.suffix.lower() == ".onnx", f"{out}: the name must end in .onnx")
    loaded = load_model(model, rule)

    from alphazero.nn.export import export_onnx

    print(f"Wrote {out}; it differs from PyTorch by at most {export_onnx(loaded, out):.1e}.")
