"""The browser tests' fixtures. Their harness is tests/support/browsing."""

import gzip
import logging

import needs
import pytest
from browsing.chromium import FLAGS
from browsing.world import World
from playwright.sync_api import expect, sync_playwright

from interictal.server.companion import webruntime

MODULES = needs.ROOT / "tests/node/node_modules"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Playwright keeps an event loop running, beside which no push can be sent."""
    executable = needs.chromium()
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=executable, args=FLAGS)
        yield launched
        launched.close()


@pytest.fixture(scope="session")
def runtime(tmp_path_factory):
    """A data directory that holds only onnxruntime-web, from the tests' own copy."""
    needs.node()
    directory = tmp_path_factory.mktemp("runtime")
    for name in webruntime.FILES:
        path = webruntime.stored(directory, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress((MODULES / "onnxruntime-web/dist" / name).read_bytes(), 0))
    return directory


@pytest.fixture
def world(data, browser, runtime):
    """Every test also checks that no page threw, broke its security policy or called another origin."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    made = World(data, browser, runtime)
    yield made
    for device in made.devices:
        device.close()
    made.server.close()
    assert [fault for device in made.devices for fault in device.faults] == []
