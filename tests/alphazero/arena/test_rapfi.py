import pytest

from alphazero.arena.openings import shape_of
from alphazero.benchmarks import rapfi
from alphazero.cli.main import main
from gomoku.records import read_openings


@pytest.mark.parametrize("trial", rapfi.TRIALS)
def test_each_pair_of_games_has_an_opening_of_its_own(trial):
    openings = read_openings(trial.openings, size=trial.size, rule=trial.rule)
    assert len({shape_of(opening, trial.size) for opening in openings}) >= trial.games // 2


@pytest.mark.slow
def test_the_table_has_a_row_for_each_match_and_resumes(engines, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(
        rapfi, "TRIALS", [rapfi.Trial("renju", 15, 0.01, 5, 200), rapfi.Trial("freestyle", 20, 0.02, 5, 2)]
    )
    program = engines.player("rapfi").removeprefix("engine:cmd=").removesuffix(",name=mock")
    for _ in range(2):
        assert main(["rapfi", program, "--games", "4", "--out", str(tmp_path / "out"), "--concurrency", "1"]) == 0
        printed = capsys.readouterr()
        rows = [line.split(" | ")[:4] for line in printed.out.splitlines()[2:]]
        assert rows == [["| 15x15 renju", "0.01 s", "5 s", "4-0-0"], ["| 20x20 freestyle", "0.02 s", "5 s", "2-0-0"]]
    assert "Resuming: 4 of 4" in printed.err


def test_a_wrong_path_is_one_line(capsys):
    assert main(["rapfi", "no-such-program"]) == 1
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert "no-such-program" in printed.err
