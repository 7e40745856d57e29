import pytest

from alphazero.system.text import join_words, split_words
from gomoku import GomokuError


@pytest.mark.parametrize(
    ("platform", "words", "line"),
    [
        ("linux", ["a b", "it's", "#1", "$x"], "'a b' 'it'\"'\"'s' '#1' '$x'"),
        ("win32", [r"C:\engines\pbrain.exe", r"net:model=runs\a"], r"C:\engines\pbrain.exe net:model=runs\a"),
        ("win32", [r"C:\my engines\x", "it's", "a,b", "a&b", ""], r""""C:\my engines\x" "it's" "a,b" "a&b" "" """),
        ("win32", ["my runs\\", r"\\host\my share"], r""""my runs"\ "\\host\my share" """),
    ],
)
def test_words_are_quoted_for_the_shell_and_split_back(monkeypatch, platform, words, line):
    monkeypatch.setattr("sys.platform", platform)
    assert join_words(words) == line.strip()
    assert split_words(line) == words


def test_an_open_quote_is_one_line():
    with pytest.raises(GomokuError, match="no closing quotation"):
        split_words("a 'b")
