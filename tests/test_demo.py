"""`python -m rstyle`, as a user runs it."""

import os
import re
import subprocess
import sys


def run_demo(*arguments, folder):
    environment = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "MPLBACKEND")}
    command = [sys.executable, "-m", "rstyle", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_it_prints_the_lecture_numbers_and_saves_the_figures(tmp_path):
    result = run_demo(folder=tmp_path)
    assert result.returncode == 0, result.stderr
    assert [line for line in result.stderr.splitlines() if "compiling" not in line] == []
    assert re.search(r"kept +13 +19 +21 ", result.stdout)
    segments = re.findall(r"^\w+ +(\d+) +0\.\d+ +\d+$", result.stdout, re.MULTILINE)
    assert segments == ["70", "60", "93", "98", "100", "58"]
    assert str(tmp_path / "figures") in result.stdout
    saved = {path.stem for path in (tmp_path / "figures").glob("*.png")}
    assert saved == {"credit", "glass_knn", "glass_multinomial", "glass_dmr"}


def test_a_folder_that_cannot_be_made_is_refused(tmp_path):
    (tmp_path / "taken").touch()
    result = run_demo("taken", folder=tmp_path)
    assert result.returncode == 2
    assert "cannot make the folder" in result.stderr
