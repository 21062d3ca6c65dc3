"""The long run of the fault test: SIGKILL during concurrent pushes, 200 times."""

import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
from crashes import survive_kills

if __name__ == "__main__":
    kills = int(sys.argv[1]) if sys.argv[1:] else 200
    with tempfile.TemporaryDirectory() as folder:
        pushes = survive_kills(Path(folder, "data"), kills, seed=1)
    print(f"{kills} kills, {pushes:,} acknowledged pushes: none lost or half applied; states equal a replay.")
