"""An installed fuzzc works away from the checkout, with its templates and C runtime."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import EXAMPLE_DATA, ROOT, needs_tools

PACKAGED = ("fuzzc", "runtime", "templates")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@needs_tools("cc", "git")
@pytest.mark.parametrize("route", ["wheel", "git"])
def test_train_and_compile_work_once_installed(route, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in PACKAGED:
        shutil.copytree(ROOT / folder, source / folder, ignore=lambda *_: ["__pycache__"])
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    if route == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, source)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        for words in (["init"], ["add", "."], [*author, "commit", "-m", "test"]):
            run("git", *words, cwd=source)
        requirement = f"git+{source.as_uri()}"
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation"]
    run(*pip, "--target", site, requirement)
    shutil.rmtree(source)

    for folder in PACKAGED:
        home = site / "fuzzc" / folder.removeprefix("fuzzc")
        for path in (ROOT / folder).rglob("*.*"):
            assert "__pycache__" in path.parts or (home / path.relative_to(ROOT / folder)).exists()
    away = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = "import fuzzc.runtime as r, fuzzc.templates as t; print(r.__file__, t.__file__)"
    assert run(sys.executable, "-c", where, **away).count(str(site)) == 2
    fuzzc = site / "bin" / "fuzzc"
    papers = ["--no-refine"] * (route == "git")
    run(fuzzc, "train", EXAMPLE_DATA / "iris.csv", "-o", "iris.json", *papers, **away)
    for output in ("iris.c", "iris.onnx"):
        assert "erified" in run(fuzzc, "compile", "iris.json", "-o", output, **away)
