import subprocess
import sys

import pytest

from alphazero.players.spec import KINDS, make_player, parse_player, quoted
from gomoku.errors import GomokuError


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("net", {}),
        ("net:", {}),
        (" NET: Sims = 1e3, time=.5, ", {"sims": 1000, "time": 0.5}),
        ("net:model=C:\\my runs\\a,b.safetensors,sims=4", {"model": "C:\\my runs\\a,b.safetensors", "sims": 4}),
        ("net:model=runs/lr=1,wd=0/best,sims=4", {"model": "runs/lr=1,wd=0/best", "sims": 4}),
        ("net:model=runs/lr=1,wd=0,sims=4", {"model": "runs/lr=1,wd=0", "sims": 4}),
        ("net:model='a,sims=1',sims=4", {"model": "a,sims=1", "sims": 4}),
        ("net:model=o'brien/a,name=it's me, again", {"model": "o'brien/a", "name": "it's me, again"}),
        ("engine:cmd=python a.py --at 1,2,nodes=5", {"cmd": "python a.py --at 1,2", "nodes": 5}),
        ("engine:cmd=e --player net:model=m,sims=9,time=1", {"cmd": "e --player net:model=m,sims=9", "time": 1}),
        ("engine:cmd=e -p 'net:sims=9,time=2',time=1", {"cmd": "e -p 'net:sims=9,time=2'", "time": 1}),
        ('engine:cmd="my e" "a,depth=1",depth=2', {"cmd": '"my e" "a,depth=1"', "depth": 2}),
    ],
)
def test_options(text, options):
    spec = parse_player(text)
    assert spec.options == options
    assert str(spec) == text.strip()


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_takes_the_common_options(kind):
    spec = parse_player(f"{kind}:name=A,time=2,threads=3,blunder=0.25,seed=7" + ",cmd=x" * (kind == "engine"))
    assert (spec.kind, spec.name) == (kind, "A")
    assert spec.options.items() >= {"time": 2, "threads": 3, "blunder": 0.25, "seed": 7}.items()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "unknown player"),
        ("alfabeta", "did you mean 'alphabeta'"),
        (".", "is a path"),
        ("net:sim=4", "did you mean 'sims'"),
        ("net:model=a,sim=4", "did you mean 'sims'"),
        ("net:model=runs/small,wd=0", "put quotes round that"),
        ("engine:cmd=a,node=4", "did you mean 'nodes'"),
        ("engine:cmd=a,sims=4", "unknown engine option"),
        ("net:info.a=1", "unknown net option"),
        ("engine:cmd=a,info.rule=4", "set it with --rule"),
        ("engine:cmd=a,info.a=1\nEND", "control character"),
        ("engine:cmd=a,dir=nowhere", "no such folder"),
        ("net:400", "expected key=value"),
        ("net:sims=1,000", "expected key=value"),
        ("net:sims=1,sims=2", "twice"),
        ("net:model=", "needs a value"),
        ("net:sims=0", "whole number from 1"),
        ("net:sims=1.5", "whole number"),
        ("net:sims=" + "9" * 5000, "whole number"),
        ("net:time=nan", "time must be"),
        ("net:time=inf", "time must be"),
        ("random:blunder=30", "from 0 to 1"),
        ("random:name=a\nb", "control character"),
        ("random:name=" + "a" * 20_000, "at most"),
        ("engine", "needs its command"),
        ("human", "only in"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals(text, message):
    with pytest.raises(GomokuError, match=message):
        make_player(text)


@pytest.mark.parametrize("path", ["runs/a", "runs/small,wd=0", "a,sims=1", 'a,"b"=1', "o'brien,x=1"])
def test_a_quoted_path_comes_back_whole(path):
    assert parse_player(f"net:model={quoted(path)},sims=4").options == {"model": path, "sims": 4}


@pytest.mark.parametrize("library", ["numba", "msgspec"])
@pytest.mark.slow
def test_parsing_a_plain_player_loads_no_slow_library(library):
    code = f"import sys, alphazero.players.spec as s; s.parse_player('net'); sys.exit('{library}' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
