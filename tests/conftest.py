import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import pytest
from click.testing import CliRunner
from hypothesis import settings
from needs import SHARED, require

from interictal.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real test data beside the checkout."""
    require((SHARED / "data").is_dir(), "the real test data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def cli():
    """Runs `interictal` with these arguments, and checks that it succeeded or, with `fails`, said why not."""

    def run(*arguments, fails=False):
        result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result

    return run
