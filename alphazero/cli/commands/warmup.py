"""`gomoku-zero warmup`."""


def command() -> None:
    """Compile all kernels now, so that no later command waits for the compiler."""
    from alphazero.players.solver import compile_solver
    from alphazero.training.warmup import compile_baselines, compile_search

    compile_search(lambda message: print(message, flush=True))
    compile_baselines()
    compile_solver()
    print("All kernels are compiled.")
