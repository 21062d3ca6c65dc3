"""Real Chromium at phone size, against the real application on a socket, with one clock that tests set."""

import pytest

# Else a failure here would not show its values.
pytest.register_assert_rewrite("browsing.device", "browsing.inspection")
