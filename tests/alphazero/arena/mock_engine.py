"""A Gomocup engine with a chosen fault: `mock_engine.py FOLDER BEHAVIOUR`. It plays the first empty point.

It logs what it is sent in FOLDER, and holds a lock there for as long as it, or a child of its own, lives.
"""

import fcntl
import os
import subprocess
import sys
import time
from pathlib import Path

folder, behaviour = Path(sys.argv[1]), sys.argv[2]
log = (folder / f"{os.getpid()}.log").open("w", buffering=1)
fcntl.flock(log, fcntl.LOCK_EX)
ending = {"crlf": "\r\n", "cr": "\r"}.get(behaviour, "\n")
stones, size, deaf, request = [], 0, False, ""


def say(text):
    os.write(1, (text + ending).encode("latin-1"))


def misbehave():
    if behaviour in ("hang", "orphan"):
        subprocess.Popen(["sleep", "300"], pass_fds=[log.fileno()])
    if behaviour == "hang":
        time.sleep(300)
    if behaviour in ("crash", "orphan") or (behaviour == "crash-once" and len(list(folder.glob("*.log"))) == 2):
        sys.exit("out of \x1b[2Jcheese")
    while behaviour.startswith("flood"):
        os.write(2 if behaviour == "flood-errors" else 1, b"x" * 9000 if "line" in behaviour else b"MESSAGE x\n" * 900)
    while behaviour == "chatter":
        say("MESSAGE still thinking")
        time.sleep(0.01)


def move():
    global deaf
    misbehave()
    if behaviour.startswith("say "):
        return say(behaviour[4:])
    stones.append(next(f"{x},{y}" for y in range(size) for x in range(size) if f"{x},{y}" not in stones))
    if behaviour == "noisy":
        say("MESSAGE 1,1\nDEBUG \xff\xfe\n\nERROR unknown setting\n2,2 is tempting")
    if behaviour.startswith("report "):
        say("\n".join(f"MESSAGE {line}" for line in behaviour[7:].split(";")))
    say(f"SUGGEST {stones[-1]}" if behaviour == "suggest" else stones[-1])
    deaf = behaviour == "rapfi"


if behaviour == "dead":
    sys.exit(3)
if behaviour == "rapfi":
    say("MESSAGE Loaded the weights")
for line in sys.stdin:
    log.write(line)
    word, _, rest = line.strip().partition(" ")
    if deaf:
        deaf = False
    elif word == "ABOUT" and behaviour != "terse":
        say("UNKNOWN" if behaviour == "noisy" else 'name="mock"')
    elif word == "START" and behaviour != "mute":
        stones, size = [], int(rest)
        say("ERROR only 20x20" if behaviour == "picky" else "OK")
    elif rest.startswith("max_memory") and behaviour == "allocates":
        time.sleep(2)
    elif word == "PLAY":
        say(rest)
    elif word in ("BOARD", "SWAP2BOARD"):
        stones, request = [], word
    elif word == "DONE" and request == "SWAP2BOARD":  # The behaviour lists the answers to 0, 3 and 5 stones.
        say(behaviour.partition(" ")[2].split("|")[len(stones) // 2])
    elif word[0].isdigit() and behaviour.startswith("sides ") and word.count(",") < 2:
        say("ERROR Color is not a valid value")
    elif word[0].isdigit():
        stones.append(word[:-2])
    elif word in ("BEGIN", "TURN", "DONE"):
        stones += [rest] if rest else []
        move()
    elif word == "END":
        time.sleep(300 * (behaviour == "stubborn"))
        break
