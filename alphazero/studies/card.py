"""The model card that `gomoku-zero info` prints."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from alphazero.arena.rating import Rating
from alphazero.config.file import flatten, format_value, load_config
from alphazero.nn.model import load_model, names_shipped
from alphazero.system.text import printable
from alphazero.training.run.folder import RunFolder
from alphazero.training.run.history import as_stored, describe_changes
from alphazero.training.run.metrics import read_metrics
from alphazero.training.verdicts import format_elo, title
from gomoku.errors import GomokuError, require

Card = dict[str, Any]

_RATING_FIELDS = ("elo", "gain", "rated_steps")
_SHOWN_ELSEWHERE = ("game.", "network.", "run.")


def read_card(source: str, rule: str | None) -> Card:
    """Return `Model.card` for a model file. For a run folder, add what only the run knows."""
    card, path = {"source": source, **load_model(source, rule).card()}, Path(source).expanduser()
    if not (path.is_dir() and (checkpoint := RunFolder(path).load(lambda _: None))):
        return card
    header = checkpoint.header
    stored = {"settings": header["settings"], "seed": header["settings"].get("run.seed"), "parent": header["parent"]}
    card |= {name: value for name, value in stored.items() if card[name] is None}  # An older model records none.
    rated = next((report for report in reversed(read_metrics(path)) if "elo" in report), {})
    return card | {
        "seconds": header["totals"]["seconds"],
        "chosen": header["origin"]["chosen"],
        "rating": {name: value for name, value in rated.items() if name.startswith(_RATING_FIELDS)} or None,
        "finished": bool(header.get("spent")),
    }


def export_with_card(source: str, rule: str | None, out: Path) -> None:
    """Write a new model file. From a run folder it also records the run's time, which the run's own files lack."""
    require(not out.exists(), f"{out} exists, and a model is never replaced; remove it, or choose another name")
    model = load_model(source, rule)
    replace(model, history=model.history | {"seconds": read_card(source, rule)["seconds"]}).save(out)


def format_card(card: Card) -> str:
    """Return a card as text: the model, and then each of its ancestors."""
    blocks, heading = [], card["source"]
    if names_shipped(card["source"]):
        heading += ": a network that ships with gomoku-zero"
    try:
        while True:
            lines = [heading, *(f"  {label:<10}{text}" for label, text in _rows(card))]
            blocks.append("\n".join(map(printable, lines)))
            if not (card := card["parent"]) or "architecture" not in card:
                return "\n\n".join(blocks)
            heading = f"Started from {card['source'] or 'a model that was passed in'}"
    except (KeyError, TypeError, ValueError, AttributeError):
        raise GomokuError("the model's record of its training is malformed; --json prints it as it is") from None


def _rows(card: Card) -> list[tuple[str, str]]:
    shape, settings, parent = card["architecture"], card["settings"] or {}, card["parent"]
    details = " with patterns" * shape["patterns"] + (f" on {shape['points']} points" if shape.get("points") else "")
    size = shape["options"] or f"{shape['blocks']} blocks of {shape['channels']}{details}"
    rows = [("network", f"{shape['kind']}, {size}; {card['parameters']:,} parameters")]
    rows += [("weights", card["digest"]), ("games", _games(card["variants"]))]
    work = [
        f"{card[name]:,} {name}" for name in ("steps", "games", "positions", "simulations") if card[name] is not None
    ]
    rows += [("training", ", ".join(work)), ("time", _duration(card["seconds"]) if card.get("seconds") else "")]
    rows += [("hardware", hardware) for hardware in card["hardware"]]
    rows += [("seed", "" if card["seed"] is None else str(card["seed"])), ("release", card["release"] or "")]
    if parent and "architecture" not in parent:
        rows.append(("parent", f"not recorded; its ancestors took {card['inherited_steps']:,} steps"))
    elif not parent and card["steps"] is not None:
        rows.append(("parent", "none: it started from random weights"))
    defaults = as_stored(flatten(load_config(None)))
    unusual = [key for key, value in settings.items() if value != defaults.get(key)]
    shown = [f"{key} = {format_value(settings[key])}" for key in unusual if not key.startswith(_SHOWN_ELSEWHERE)]
    rows += [
        ("settings" * (number == 0), text) for number, text in enumerate(shown or ["the defaults"] * bool(settings))
    ]
    for change in card["changes"]:
        rows += [("changed", f"at step {change['steps']:,}, {each}") for each in describe_changes(change["settings"])]
    rating = card.get("rating") or {}
    for name, against in (("elo", rating.get("elo_zero", "the first anchor")), ("gain", rating.get("gain_over"))):
        if name in rating:
            interval = Rating(*(rating[f"{name}{end}"] for end in ("", "_low", "_high")))
            rows.append(("rating" if name == "elo" else name, f"{format_elo(interval)} against {title(against or '')}"))
    return [(label, text) for label, text in rows if text]


def _games(variants: list[dict[str, Any]]) -> str:
    rules = dict.fromkeys(
        each["rule"] + f" to {each['connect']} in a row" * (each["connect"] != 5) for each in variants
    )
    sizes = sorted({each["size"] for each in variants})
    return f"{', '.join(rules)} on {', '.join(f'{size}x{size}' for size in sizes)}" if variants else ""


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:,.1f} hours"
