"""Rate three of the baselines against each other, and look into the games."""

from alphazero import play_match

result = play_match(["alphabeta:depth=2", "mcts:sims=200", "random"], games=6, size=9)

for player in result.players:
    print(f"{player.name}: {player.score:.0%}, {player.elo:+.0f} Elo ({player.elo_low:+.0f} to {player.elo_high:+.0f})")

shortest = min((game.record for game in result.games), key=lambda record: len(record.moves))
print(f"\nThe shortest game, {shortest.black} (X) against {shortest.white} (O):\n{shortest.board()}")
