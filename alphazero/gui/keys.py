"""Every action of the window, with its keys. The menus, the key list and the buttons' tips are made from this table."""

from typing import NamedTuple


class Action(NamedTuple):
    """Keys are named in lower case, after `ctrl+` (Command on a Mac) and `shift+`."""

    keys: tuple[str, ...]
    help: str

    @property
    def label(self) -> str:
        """The keys as people write them."""
        return ", ".join(key.title() for key in self.keys)


MENUS: dict[str, dict[str, Action]] = {
    "Game": {
        "new": Action(("n", "ctrl+n"), "New game, or other players"),
        "puzzles": Action(("ctrl+u",), "Puzzles, or the next one"),
        "set_up": Action(("e",), "Set up a position"),
        "openings": Action(("ctrl+i",), "The 26 openings of renju"),
        "open": Action(("o", "ctrl+o"), "Open a file"),
        "my_games": Action(("ctrl+g",), "My games and recent files"),
        "games": Action(("g",), "The file's or explorer's games"),
        "next_game": Action(("page down",), "Next game of the file"),
        "last_game": Action(("page up",), "Previous game of the file"),
        "details": Action(("i",), "Names, event and rule"),
        "save": Action(("ctrl+s",), "Save"),
        "save_as": Action(("ctrl+shift+s",), "Save as"),
        "picture": Action(("ctrl+p",), "Save a picture"),
        "copy": Action(("ctrl+c",), "Copy the moves"),
        "paste": Action(("ctrl+v",), "Paste moves or a diagram"),
        "quit": Action(("ctrl+q",), "Quit"),
    },
    "Play": {
        "take_back": Action(("u",), "Take back your last move"),
        "redo_turn": Action(("r",), "Play it again"),
        "hint": Action(("h",), "Hint"),
        "move_now": Action(("space",), "Make the program move now"),
        "pause": Action(("p",), "Pause, or play on from here"),
        "pass": Action(("z",), "Pass"),
        "swap": Action(("s",), "Swap sides"),
        "resign": Action(("ctrl+r",), "Resign"),
        "coach": Action(("ctrl+k",), "The coach, at levels 1 to 4"),
    },
    "Tree": {
        "undo": Action(("ctrl+z",), "Undo the last change"),
        "redo": Action(("ctrl+y",), "Redo it"),
        "comment": Action(("c",), "Write a comment"),
        "mark": Action(("b",), "Labels and marks"),
        "promote": Action(("ctrl+up",), "Make this the main line"),
        "delete": Action(("delete",), "Delete from this move on"),
        "line": Action(("l",), "Next variation"),
    },
    "Study": {
        "study": Action(("tab",), "The graph, tree and comments"),
        "analyse": Action(("a",), "Live analysis"),
        "exclude": Action(("ctrl+e",), "Leave moves out of it"),
        "even": Action(("ctrl+b",), "The moves closest to even"),
        "analyser": Action(("ctrl+a",), "The analyser, and its lines"),
        "explore": Action(("ctrl+f",), "Explore a collection of games"),
        "policy": Action(("y",), "The network's policy"),
        "models": Action(("ctrl+l",), "Step through a run's models"),
        "threats": Action(("t",), "Fours, open threes and forks"),
        "every_threat": Action(("ctrl+t",), "Also where each can be made"),
        "solve": Action(("w",), "Find the win"),
        "solve_fours": Action(("f",), "Find a win by fours"),
        "review": Action(("v",), "Review the game"),
        "mistake": Action(("x",), "Next mistake"),
        "retry": Action(("j",), "Try this move again"),
        "reveal": Action(("ctrl+j",), "Show the answer"),
        "better": Action(("d",), "Add the better line"),
    },
    "View": {
        "numbers": Action(("m",), "Move numbers"),
        "next_moves": Action((".",), "The tree's next moves"),
        "turn": Action(("q",), "Turn the board"),
        "mirror": Action(("ctrl+m",), "Mirror the board"),
        "sound": Action(("ctrl+d",), "Sound"),
        "full_screen": Action(("f11",), "Full screen"),
        "keys": Action(("k", "f1"), "All keys"),
    },
}

GROUPS = MENUS | {
    "Moving about": {
        "back": Action(("left",), "One move back"),
        "forward": Action(("right",), "One move forward"),
        "above": Action(("up",), "The alternative above"),
        "below": Action(("down",), "The alternative below"),
        "back_ten": Action(("ctrl+left",), "Ten moves back"),
        "forward_ten": Action(("ctrl+right",), "Ten moves forward"),
        "first": Action(("home",), "The start"),
        "last": Action(("end",), "The last move"),
        "aim": Action(("shift+arrows",), "Point at the board"),
        "place": Action(("enter",), "Play the point, also a typed one"),
        "choose": Action(("1-8",), "The buttons under the status"),
        "dismiss": Action(("escape",), "Close, or stop"),
    }
}

ACTIONS = {name: action for group in GROUPS.values() for name, action in group.items()}
ACTION_OF_KEY = {key: name for name, action in ACTIONS.items() for key in action.keys}
