"""`gomoku-zero warmup`."""


def command() -> None:
    """Compile all kernels now, so that no later command waits for the compiler."""
    from alphazero.training.warmup import compile_baselines, compile_search

    compile_search(lambda message: print(message, flush=True))
    compile_baselines()
    print("All kernels are compiled.")
