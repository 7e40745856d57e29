"""The presets that ship. The program lists them in its help, so this imports nothing slow."""

from pathlib import Path


def presets() -> dict[str, Path]:
    """Return the presets by name. A wheel has them in `alphazero/presets`, and a checkout in `configs`."""
    package = Path(__file__).parents[1]
    folder = package / "presets" if (package / "presets").is_dir() else package.parent / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def preset_summaries() -> dict[str, str]:
    """Return what each preset is for: the comment on its first line."""
    return {name: path.read_text("utf-8").splitlines()[0].removeprefix("# ") for name, path in presets().items()}
