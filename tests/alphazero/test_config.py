import pytest

from alphazero.config.file import format_config, load_config
from alphazero.config.presets import presets
from gomoku import GomokuError


def test_every_preset_loads_and_is_written_back(tmp_path):
    assert set(presets()) >= {"smoke", "quick", "renju8", "freestyle11", "freestyle15", "renju15", "gpu15", "paper"}
    for name in presets():
        config = load_config(name, ['teacher.records=C:\\games\\"é"\x7f'])
        (tmp_path / "copy.toml").write_text(format_config(config), encoding="utf-8")
        assert load_config(tmp_path / "copy.toml") == config


def test_settings_override_the_file_and_need_no_quotes():
    settings = ["game.rule=[renju, standard]", "game.size=9", "learner.rate=.5", "run.games=1e3", "search.proofs=False"]
    config = load_config("quick", [*settings, "teacher.records=2020", "selfplay.opponent=alphabeta:depth=4"])
    assert config.game.variants == [(9, "renju", 5), (9, "standard", 5)]
    assert (config.learner.rate, config.run.games, config.search.proofs, config.network.blocks) == (0.5, 1000, False, 4)
    assert (config.teacher.records, config.selfplay.opponent) == ("2020", "alphabeta:depth=4")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("network.block=3", "did you mean 'network.blocks'"),
        ("blocks=3", "did you mean 'network.blocks'"),
        ("search.simulations=3", "did you mean 'selfplay.simulations'"),
        ("search.root=gumble", "did you mean 'gumbel'"),
        ("network.blocks=many", "network.blocks must be a whole number"),
        ("network.blocks=true", "must be a whole number"),
        ("network.blocks=2.5", "must be a whole number"),
        ("learner.rate=nan", "learner.rate must be a number"),
        ("learner.rate=-1", r"\[learner\] rate must be from"),
        ("search.proofs=1", "must be true or false"),
        ("game.size=8x6", "game.size must be a whole number"),
        ("game.size=23", "from 3 to 22"),
        ("game.size=[]", "empty"),
        ("selfplay.openings=file", "opening_file"),
        ("rating.anchors=[alfabeta]", "did you mean 'alphabeta'"),
        ("network.blocks", "section.key=value"),
    ],
)
def test_bad_settings(setting, message):
    with pytest.raises(GomokuError, match=message):
        load_config("quick", [setting])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[netwrk]\nblocks = 2", "did you mean 'network'"),
        ("size = 9", "did you mean 'game.size'"),
        ("[game\n", "line 1"),
        ("version = 2", "upgrade"),
        pytest.param("a = " + "[" * 5000, "bad.toml", id="deep"),
        pytest.param("#" * 2_000_000, "too large", id="huge"),
    ],
)
def test_bad_files(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(GomokuError, match=message):
        load_config(tmp_path / "bad.toml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_files_as_windows_saves_them(tmp_path, encoding, newline):
    (tmp_path / "own.toml").write_text("# 五子棋\n[game]\nsize = 9\n", encoding=encoding, newline=newline)
    assert load_config(tmp_path / "own.toml").game.size == 9


def test_a_mistyped_preset():
    with pytest.raises(GomokuError, match="did you mean 'quick'"):
        load_config("quik")
