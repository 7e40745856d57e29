"""`gomoku-zero tune`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    player: Annotated[str, Argument(metavar="PLAYER", help="Where the search starts, such as net:sims=100,c_puct=5.")],
    ranges: Annotated[
        list[str], Option("--param", metavar="NAME=LOW:HIGH", help="A setting of the player to search, and its range.")
    ],
    generations: Annotated[int, Option(min=1, max=1000, help="Rounds of sampling and refitting.")] = 6,
    population: Annotated[int, Option(min=4, max=256, help="Candidates in a generation.")] = 8,
    games: Annotated[int, Option(min=2, help="Games of each candidate against its generation's mean.")] = 24,
    confirm: Annotated[int, Option(min=2, help="Games of the result against the start.")] = 200,
    size: Annotated[int, Option(help="The side of the board.")] = 15,
    rule: Annotated[str, Option(help="As for match.")] = "freestyle",
    connect: Annotated[int | None, Option(help="The row that wins in freestyle.")] = None,
    seed: Annotated[int, Option(min=0, help="Seeds the candidates and the openings.")] = 0,
    out: Annotated[Path, Option(metavar="DIR", help="The matches and the plot. It resumes.")] = Path("runs/tune"),
) -> None:
    """Search a player's numeric settings by the cross-entropy method, and test the result on fresh openings."""
    from alphazero.cli.match_progress import MatchProgress
    from alphazero.studies.tuning import tune
    from gomoku import Board
    from gomoku.rules import Variant

    def say(message: str) -> None:
        print(message, file=sys.stderr)

    board = Board(size, rule, connect)
    counts = {"generations": generations, "population": population, "games": games, "confirm": confirm}
    variant = Variant(size, board.rule, board.connect)
    with MatchProgress() as progress:
        best, match = tune(player, ranges, out, variant, **counts, seed=seed, say=say, progress=progress)
    tuned = match.players[0]
    verdict = "better than" if tuned.score_low > 0.5 else "not shown to be better than"
    print(best)
    print(f"It scores {tuned.score:.0%} ({tuned.score_low:.0%} to {tuned.score_high:.0%}), {verdict} the start.")
    say(f"The plot is {out / 'tune.png'}.")
