"""An installed fuzzc works away from the checkout, with its templates, grammars and C runtime."""

import os
import shutil
import subprocess
import sys

from tests.support import EXAMPLE_DATA, ROOT, needs_tools

PACKAGED = ("fuzzc", "runtime", "templates")
WAYS_IN = {
    "table": ["train", EXAMPLE_DATA / "iris.csv"],
    "recordings": ["train", EXAMPLE_DATA / "blower", "--window", "128"],
    "controller": ["import", ROOT / "examples" / "controller" / "fan.fis"],
}
COMPILE = """
import sys, fuzzc
for name in sys.argv[1:]:
    for suffix in (".c", ".onnx"):
        assert fuzzc.compile(name + ".json", name + suffix).findings is not None
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def requirements(folder):
    """A wheel and a git URL, both of a copy of the project."""
    source = folder / "source"
    for name in PACKAGED:
        shutil.copytree(ROOT / name, source / name, ignore=lambda *_: ["__pycache__"])
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["init"], ["add", "."], [*author, "commit", "-m", "test"]):
        run("git", *words, cwd=source)
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, source)
    return [*folder.glob("*.whl"), f"git+{source.as_uri()}"]


@needs_tools("cc", "git")
def test_every_way_in_works_from_a_wheel_and_from_a_git_url(tmp_path):
    """Both go into one place in turn, so that the second finds the first one's kernels."""
    site, work = tmp_path / "site", tmp_path / "work"
    outside = {"PYTHONPATH": str(site), "NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    away = {"cwd": work, "env": os.environ | outside}
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation"]
    wheel, url = requirements(tmp_path)
    for requirement in (wheel, url):
        run(*pip, "--target", site, requirement)
        work.mkdir()
        for folder in PACKAGED:
            home = site / "fuzzc" / folder.removeprefix("fuzzc")
            sources = (p for p in (ROOT / folder).rglob("*.*") if "__pycache__" not in p.parts)
            assert not [p for p in sources if not (home / p.relative_to(ROOT / folder)).exists()]
        where = "import fuzzc.runtime as r, fuzzc.templates as t; print(r.__file__, t.__file__)"
        assert run(sys.executable, "-c", where, **away).count(str(site)) == 2
        for name, words in WAYS_IN.items():
            run(site / "bin" / "fuzzc", *words, "-o", f"{name}.json", **away)
        run(sys.executable, "-c", COMPILE, *WAYS_IN, **away)
        assert len([*work.glob("*.c"), *work.glob("*.onnx")]) == 2 * len(WAYS_IN)
        shutil.rmtree(site)
        shutil.rmtree(work)
