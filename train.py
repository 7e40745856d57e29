"""`python train.py ...` is `gomoku-zero train ...`."""

import sys

from alphazero.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
