"""What the tests of plots share."""

import matplotlib.pyplot as plt
import pytest


@pytest.fixture
def figures():
    """Draw without a screen, and leave no figure open."""
    plt.switch_backend("Agg")
    yield
    plt.close("all")
