"""`gomoku-zero export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from alphazero.cli.games import RuleOfNet
from gomoku.errors import require


def command(
    model: Annotated[str, Argument(help="A model file, a run folder, or net for the shipped network.")],
    out: Annotated[Path, Argument(help="The .onnx or .safetensors file to write.")],
    rule: RuleOfNet = None,
) -> None:
    """Write a model as an ONNX file, checked against PyTorch, or as a model file whose card has its run's time."""
    from alphazero.nn.model import load_model

    require(out.suffix.lower() in (".onnx", ".safetensors"), f"{out}: the name must end in .onnx or .safetensors")
    if out.suffix.lower() == ".safetensors":
        from alphazero.studies.card import export_with_card

        export_with_card(model, rule, out)
        print(f"Wrote {out}.")
        return
    loaded = load_model(model, rule)

    from alphazero.nn.export import export_onnx

    print(f"Wrote {out}; it differs from PyTorch by at most {export_onnx(loaded, out):.1e}.")
