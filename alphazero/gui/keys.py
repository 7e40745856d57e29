"""Every action of the window, with its keys. The key list and the buttons' tips are made from this table."""

from typing import NamedTuple


class Action(NamedTuple):
    """Keys are named in lower case, after `ctrl+` (Command on a Mac) and `shift+`."""

    keys: tuple[str, ...]
    help: str

    @property
    def label(self) -> str:
        """The keys as people write them."""
        return ", ".join(key.title() for key in self.keys)


GROUPS: dict[str, dict[str, Action]] = {
    "Play": {
        "new": Action(("n", "ctrl+n"), "New game, or other players"),
        "undo": Action(("u", "ctrl+z"), "Undo your last move"),
        "redo": Action(("r", "ctrl+y"), "Redo"),
        "hint": Action(("h",), "Hint"),
        "move_now": Action(("space",), "Make the program move now"),
        "pause": Action(("p",), "Pause, or play on from here"),
        "swap": Action(("s",), "Swap sides"),
        "resign": Action(("ctrl+r",), "Resign"),
        "aim": Action(("shift+arrows",), "Point at the board"),
        "place": Action(("enter",), "Play where you point"),
    },
    "Files": {
        "open": Action(("o", "ctrl+o"), "Open a game, or drop it here"),
        "save": Action(("ctrl+s",), "Save the game"),
        "picture": Action(("ctrl+p",), "Save a picture"),
        "copy": Action(("ctrl+c",), "Copy the moves"),
        "paste": Action(("ctrl+v",), "Paste moves"),
        "next_game": Action(("page down",), "Next game of the file"),
        "last_game": Action(("page up",), "Previous game of the file"),
    },
    "Study": {
        "analyse": Action(("a",), "Live analysis"),
        "policy": Action(("y",), "The network's policy"),
        "numbers": Action(("m",), "Move numbers"),
        "back": Action(("left",), "One move back"),
        "forward": Action(("right",), "One move forward"),
        "back_ten": Action(("up",), "Ten moves back"),
        "forward_ten": Action(("down",), "Ten moves forward"),
        "first": Action(("home",), "The start"),
        "last": Action(("end",), "The last move"),
        "mistake": Action(("x",), "Next mistake"),
        "line": Action(("l",), "Next variation"),
    },
    "Window": {
        "bring_back": Action(("ctrl+b",), "Bring back the game before"),
        "keys": Action(("k", "f1"), "These keys"),
        "full_screen": Action(("f11",), "Full screen"),
        "dismiss": Action(("escape",), "Close a panel or a message"),
        "quit": Action(("ctrl+q",), "Quit; the game is remembered"),
    },
}

ACTIONS = {name: action for group in GROUPS.values() for name, action in group.items()}
ACTION_OF_KEY = {key: name for name, action in ACTIONS.items() for key in action.keys}
