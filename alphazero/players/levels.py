"""The named strengths of the shipped network."""

LEVELS = {
    "Beginner": "policy:blunder=0.6,name=Beginner",
    "Casual": "policy:blunder=0.25,name=Casual",
    "Club": "policy:name=Club",
    "Expert": "net:sims=100,name=Expert",
    "Master": "net:sims=1600,name=Master",
}
"""Each level's PLAYER, weakest first."""

DEFAULT_LEVEL = "Expert"


def expand_level(text: str) -> str:
    """Return the PLAYER of the level that `text` names; any other text comes back as it is."""
    return LEVELS.get(text.strip().capitalize(), text)
