"""A match's result as text, CSV and JSON."""

import csv
import io
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, fields

from rich.cells import cell_len

from alphazero.arena.sprt import BOUND, Sprt
from alphazero.arena.standings import MatchResult, Standing
from alphazero.system.text import counted, printable, spreadsheet_text
from gomoku.procedures import TITLES

_MAX_FORFEIT_REASONS = 10
_MAX_CROSS_TABLE_PLAYERS = 100
_WIDEST_ADVANTAGE = 1000
"""An interval of black's advantage that spans more Elo than this, as after a few games, is not worth a line."""


def format_text(result: MatchResult) -> str:
    """Return the standings, the cross-table if there are more than two players, and notes on the result."""
    summary = result.as_dict()
    connect = f", {result.connect} in a row" if result.connect != 5 else ""
    connect += f", by {TITLES[result.opening_rule]}" if result.opening_rule else ""
    title = (
        f"{'' if result.finished else 'Unfinished: '}{counted(summary['games'], 'game')} of {result.rule} on "
        f"{result.size}x{result.size}{connect}, {counted(result.openings, 'opening')}; black won "
        f"{summary['black_wins']}, white {summary['white_wins']}, {summary['draws']} drawn"
    )
    header = [
        "",
        "player",
        "games",
        "won",
        "drawn",
        "lost",
        "score",
        "95%",
        "Elo",
        "95%",
        "s/move",
        "seconds",
        "overruns",
    ]
    players = len(result.players)
    rows = [
        [str(number), *_row(player, fixed=player.name == result.anchor)]
        for number, player in enumerate(result.players, 1)
    ]
    parts = [title, _align([header, *rows])]
    if 2 < players <= _MAX_CROSS_TABLE_PLAYERS:
        cells = _cells(result)
        rows = [
            [
                str(number),
                printable(player.name),
                *(cells.get((player.name, other.name), ("",))[0] for other in result.players),
            ]
            for number, player in enumerate(result.players, 1)
        ]
        parts.append(_align([["", "won-drawn-lost against", *(row[0] for row in rows)], *rows]))
    reasons = Counter((forfeit["player"], forfeit["reason"]) for forfeit in summary["forfeits"])
    notes = [
        f"{name} forfeited {counted(n, 'game')}: {why}" for (name, why), n in reasons.most_common(_MAX_FORFEIT_REASONS)
    ]
    if len(reasons) > _MAX_FORFEIT_REASONS:
        notes.append(f"In all, {len(summary['forfeits'])} games were forfeited.")
    notes += [
        f"{player.name} made {counted(player.unsearched_moves, 'move')} without a search, as it was not ready in time."
        for player in result.players
        if player.unsearched_moves
    ]
    if result.repeated_games:
        notes.append(f"Ratings leave out {counted(result.repeated_games, 'repeated game')}; each game counts once.")
    if summary["adjudicated"]:
        notes.append(f"The referee ended {counted(summary['adjudicated'], 'game')}, by agreement or at the move limit.")
    if (black := result.black_advantage) and black.high - black.low < _WIDEST_ADVANTAGE:
        side = "The opener" if result.opening_rule else "Black"
        notes.append(f"{side}'s advantage is {black.elo:+.0f} Elo ({black.low:+.0f} to {black.high:+.0f}).")
    if result.finished and (unrated := sorted(player.name for player in result.players if player.elo is None)):
        notes.append(f"Not comparable with {result.anchor}, as no chain of games links them: {', '.join(unrated)}.")
    notes += result.remarks
    if result.sprt:
        notes.append(_verdict(result.sprt, result.players[0].name))
    return "\n\n".join([*parts, "\n".join(map(printable, notes))]).rstrip() + "\n"


def format_csv(result: MatchResult) -> str:
    """Return a row for each player: its standing, then the points that it took from each opponent."""
    cells = _cells(result)
    names = [player.name for player in result.players]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*(field.name for field in fields(Standing)), *(f"vs {name}" for name in names)])
    for player in result.players:
        row = asdict(player) | {"name": spreadsheet_text(player.name)}
        writer.writerow([*row.values(), *(cells.get((player.name, name), ("", ""))[1] for name in names)])
    return text.getvalue()


def format_json(result: MatchResult) -> str:
    """Return the result as one line of JSON."""
    return json.dumps(result.as_dict(), allow_nan=False) + "\n"


def _cells(result: MatchResult) -> dict[tuple[str, str], tuple[str, float]]:
    """Return each player's record, and its points, against each opponent."""
    cells = {}
    for each in result.pairings:
        cells[each.player, each.opponent] = f"{each.wins}-{each.draws}-{each.losses}", each.wins + each.draws / 2
        cells[each.opponent, each.player] = f"{each.losses}-{each.draws}-{each.wins}", each.losses + each.draws / 2
    return cells


def _row(player: Standing, *, fixed: bool) -> list[str]:
    row = [printable(player.name), *map(str, (player.games, player.wins, player.draws, player.losses))]
    row += [f"{player.score:.1%}", f"{100 * player.score_low:.0f} to {player.score_high:.0%}"]
    if player.elo is None or player.elo_low is None or player.elo_high is None:
        row += ["", ""]
    elif fixed:
        row += [f"{round(player.elo):+}" if player.elo else "0", ""]
    else:
        row += [f"{round(player.elo):+}", f"{round(player.elo_low):+} to {round(player.elo_high):+}"]
    return [*row, f"{player.seconds_per_move:.3f}", f"{player.seconds:.1f}", str(player.overruns)]


def _align(rows: Sequence[Sequence[str]]) -> str:
    """Lay out columns: names, in the second, to the left, and the rest to the right."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        padding = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [cell + padding[1] if column == 1 else padding[column] + cell for column, cell in enumerate(row)]
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)


def _verdict(sprt: Sprt, name: str) -> str:
    verdict = {
        "H0": f"H0 accepted: {name} is not {sprt.elo1:+g} Elo or more",
        "H1": f"H1 accepted: {name} is more than {sprt.elo0:+g} Elo",
        None: "no verdict yet",
    }[sprt.accepted]
    return f"SPRT {sprt.elo0:g},{sprt.elo1:g}: {verdict} (LLR {sprt.llr:.2f}, bounds +-{BOUND:.2f})"
