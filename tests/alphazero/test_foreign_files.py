"""Every command that writes, among files that are not its own."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from alphazero.cli.main import main
from alphazero.studies import variant_runs
from tests.alphazero.test_ablation import in_this_process

RUN = Path(__file__).parents[1] / "fixtures" / "run-v1"
WON = "h8a1i8a3j8a5k8"

# Each line, and which of its files a stranger's takes the place of. `{count}` grows, so that each call has work to do.
WRITERS = [
    ("train smoke --run out --set rating.share=0 --set run.threads=1 --set run.games={count}", "out/**/*"),
    ("match random:name=a random --size 6 --games {count} --out out --log out/logs", "out/*"),
    ("openings --size 5 --count {count} --out book.txt", "*"),
    ("convert h8i9 --out game{count}.sgf", "*"),
    ("convert h8i9 h8h9 --to psq --out games{count}/", "*/*"),
    (f"analyse {WON} --player alphabeta:depth=1 --out game{{count}}.sgf", "*"),
    (f"solve {WON} --out game{{count}}.sgf", "*"),
    ("export {run} net.onnx", "*"),
    ("report {run} --out page.html --png plots", "*.html"),
    (
        "ablate smoke --variant a:run.seed=1 --minutes 0 --set run.games=2 --games {count} --sims 2 --out out",
        "out/*.*",
    ),
    (
        "tune alphabeta:depth=1 --param blunder=0:1 --size 6 --generations 1 --population 4 --games 2 "
        "--confirm {count} --out out",
        "out/*.*",
    ),
]


def files(folder, pattern="**/*"):
    return {path: path.read_bytes() for path in folder.glob(pattern) if path.is_file()}


def plant(paths):
    planted = {path: f"another program's {path}".encode() for path in paths}
    for path, data in planted.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return planted


@pytest.mark.parametrize(("line", "taken"), WRITERS, ids=[line.split()[0] for line, _ in WRITERS])
def test_foreign_files_stay(tmp_path, monkeypatch, capsys, line, taken):
    def run(count):
        capsys.readouterr()
        return main([word.format(count=count, run=RUN) for word in line.split()])

    def restore():
        for path in files(tmp_path):
            path.unlink()
        for path, data in own.items():
            path.write_bytes(data)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(variant_runs, "subprocess", SimpleNamespace(Popen=in_this_process, DEVNULL=None))
    assert run(2) == 0
    own = files(tmp_path)
    targets = sorted(files(tmp_path, taken))
    assert targets

    # Beside its own files, under names like theirs.
    names = [
        (path, name) for path in own for name in (f"{path.name}.partial", f"{path.stem}-best{path.suffix}", "notes")
    ]
    planted = plant(path.with_name(name) for path, name in names)
    assert run(4) == 0
    assert files(tmp_path).items() >= planted.items()

    # In the place of one of its own: the call is refused, or the file is kept under another name.
    for path in targets:
        restore()
        (data,) = plant([path]).values()
        run(2 if "{count}." in line or "{count}/" in line else 4)
        assert data in files(path.parent, f"{path.name}*").values(), path

    # In the place of all.
    for path in tmp_path.iterdir():
        (shutil.rmtree if path.is_dir() else Path.unlink)(path)
    planted = plant(own)
    assert run(2) == 1
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert files(tmp_path) == planted
