"""Heavy work in a short-lived child process, which gives its memory back and never stalls a worker."""

import os
import subprocess
import sys
from typing import IO


def command(module: str) -> list[str]:
    # -P keeps the current folder off the path, where a file could shadow a library.
    return [sys.executable, "-P", "-m", module]


def run_child(
    module: str, job: bytes, seconds: float, out: IO[bytes] | int = subprocess.PIPE
) -> subprocess.CompletedProcess[bytes]:
    """Run `module` with `job` as its input. Its standard error could quote a diary, so it stays out of the log."""
    environment = os.environ | {"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.run(
        command(module), input=job, stdout=out, stderr=subprocess.DEVNULL, timeout=seconds, env=environment
    )
