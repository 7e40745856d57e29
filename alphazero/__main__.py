"""`python -m alphazero` is `gomoku-zero`."""

from alphazero.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
