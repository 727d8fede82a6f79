"""The command in a process of its own: interrupted, killed, short of disk, or in a bare account."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest
from command_line import varsmith
from loans import book

import varsmith as vs

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")
FIT = ("--target", "bad", "--out", "run")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    book().with_columns(pl.col("region").replace("C", "Łódź")).rename({"region": "województwo"}).write_csv(
        folder / "data.csv"
    )
    varsmith("fit", folder / "data.csv", "--target", "bad", "--no-challengers", "--out", folder / "run")
    (folder / "run/scores.csv").write_text("earlier")
    return folder


@pytest.fixture
def unchanged(original, tmp_path, monkeypatch):
    """Works in a copy of an earlier run, and gives a function that says whether its files are as they were."""
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "copy"))

    def files(folder, pattern):
        return {path.name: path.read_bytes() for path in folder.glob(pattern)}

    return lambda pattern="*": files(Path("run"), pattern) == files(original / "run", pattern)


def start(*arguments, prelude="", **options):
    code = f"{prelude}\nfrom varsmith.cli.main import main\nmain()"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    return subprocess.Popen([sys.executable, "-c", code, *arguments], **pipes, **options)


def test_ctrl_c_during_the_search(unchanged):
    book(100_000).write_parquet("large.parquet")
    # A shell starts background jobs with the interrupt ignored.
    process = start("fit", "large.parquet", *FIT, prelude="import signal; signal.signal(2, signal.default_int_handler)")
    assert any("Searching" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    out, err = process.communicate(timeout=30)
    assert (process.returncode, out) == (130, "")
    assert "Traceback" not in err
    assert unchanged()


def test_a_kill_while_writing(unchanged):
    process = start(
        "score",
        "run/model.json",
        "data.csv",
        "--out",
        "run/scores.csv",
        prelude="import os, time; os.fsync = lambda _: time.sleep(60)",
    )
    while not list(Path("run").glob(".varsmith-*")):
        assert process.poll() is None
        time.sleep(0.02)
    process.kill()
    process.communicate()
    assert unchanged("[!.]*")


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_a_full_disk(unchanged, suffix):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))"
    process = start("score", "run/model.json", "data.csv", "--out", f"run/scores.{suffix}", prelude=full)
    _, err = process.communicate()
    assert process.returncode == 2, err
    assert err.splitlines()[-1].startswith("Error: Can't write")
    assert "Traceback" not in err
    assert unchanged()


def test_no_home_and_an_ascii_locale(unchanged):
    bare = {"HOME": os.devnull, "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    process = start("fit", "data.csv", "--no-challengers", *FIT, env=os.environ | bare)
    out, err = process.communicate()
    assert process.returncode == 0, err
    assert "dztwo" in out
    assert "Łódź" in vs.load("run/model.json").pieces["level"]
    assert unchanged("model.json")


def test_the_first_fit_after_installing_equals_later_ones(unchanged, tmp_path):
    for compiles in (True, False):
        cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        _, err = start("fit", "data.csv", "--no-challengers", *FIT, env=os.environ | cache).communicate()
        assert ("Compiling for this machine" in err, "Writing the report" in err) == (compiles, True)
        assert unchanged("model.json")


def test_kernels_compile_where_nothing_can_be_cached(tmp_path):
    """A file in the place of each cache folder stops even root from writing there."""
    package = shutil.copytree(Path(vs.__file__).parent, tmp_path / "varsmith", ignore=shutil.ignore_patterns("__py*"))
    (package / "stats/__pycache__").touch()
    code = "from varsmith.stats import rounding as r; print(r.__file__, r.roundest(4.2, 5.7, True), sep='\\n')"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env={"HOME": os.devnull}, text=True)
    assert printed.splitlines() == [str(package / "stats/rounding.py"), "5.0"]
