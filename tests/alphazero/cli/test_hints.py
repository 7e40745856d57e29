import pytest

from alphazero.cli.hints import typed_commands


@pytest.mark.parametrize(
    ("script", "play", "match"),
    [
        (".venv/bin/gomoku-zero", ".venv/bin/gomoku-zero play", ".venv/bin/gomoku-zero match"),
        ("my env/gomoku-zero", "'my env/gomoku-zero' play", "'my env/gomoku-zero' match"),
        ("{folder}/bin/gomoku-zero", "gomoku-zero play", "gomoku-zero match"),
        ("train.py", "python3 play.py", "python3 -m alphazero match"),
        ("/somewhere/alphazero/__main__.py", "python3 -m alphazero play", "python3 -m alphazero match"),
        ("a_script_of_mine.py", "gomoku-zero play", "gomoku-zero match"),
    ],
)
def test_hints_name_the_program_as_it_was_started(monkeypatch, tmp_path, script, play, match):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "gomoku-zero").touch(0o755)
    (tmp_path / "play.py").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr("sys.argv", [script.format(folder=tmp_path)])
    monkeypatch.setattr("sys.orig_argv", ["python3"])
    assert typed_commands() == {"play": play, "match": match}
