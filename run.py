"""Set up an environment in .venv, then run the lecture's analyses or the tests.

python3 run.py demo [FOLDER]
python3 run.py test [PYTEST ARGUMENTS]
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
COMMANDS = {
    "demo": (".", ["-m", "rstyle"]),
    "test": (".[dev]", ["-m", "pytest", "-q", "-n", "2"]),
}


def install(requirement: str) -> None:
    """Install the tested versions, unless this was done since they last changed."""
    declared = b"".join(
        (ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")
    )
    done = ENVIRONMENT / f"installed-{hashlib.sha256(declared + requirement.encode()).hexdigest()}"
    if done.exists():
        return
    print(f"Installing into {ENVIRONMENT} (first run only)...", flush=True)
    venv.create(ENVIRONMENT, with_pip=True)
    command = [PYTHON, "-m", "pip", "install", "-q", "-c", "constraints.txt", "-e", requirement]
    if subprocess.call(command, cwd=ROOT):
        sys.exit("The install failed; pip's message is above.")
    done.touch()


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("rstyle needs Python 3.11 or later.")
    if len(sys.argv) < 2 or sys.argv[1] not in COMMANDS:
        sys.exit(__doc__)
    requirement, arguments = COMMANDS[sys.argv[1]]
    install(requirement)
    folder = ROOT if sys.argv[1] == "test" else None
    sys.exit(subprocess.call([PYTHON, *arguments, *sys.argv[2:]], cwd=folder))


if __name__ == "__main__":
    main()
