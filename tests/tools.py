"""Programs and fonts that some tests need, and that a machine may lack."""

import os

import pytest


def lacking(what):
    """Skip the test, unless all tools are required, as they are in CI."""
    if os.environ.get("HORNBEAM_REQUIRE_TOOLS"):
        pytest.fail(f"This machine lacks {what}, and HORNBEAM_REQUIRE_TOOLS is set.")
    pytest.skip(f"not run: this machine lacks {what}")
