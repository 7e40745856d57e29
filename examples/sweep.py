"""A sweep of one search setting: each value plays the shipped one. Raise the games for narrower intervals."""

from alphazero import play_match

players = ["net:sims=32,name=shipped", *(f"net:sims=32,c_puct={value},name={value}" for value in (0.2, 1.5, 5))]
for each in play_match(players, games=8, size=9, gauntlet=True).players[1:]:
    print(f"c_puct={each.name}: {each.score:.0%} ({each.score_low:.0%} to {each.score_high:.0%})")
