import io
import sys
import time

import pytest

from qkcore.execution.progress import progress_bar


@pytest.mark.parametrize("terminal", [True, False])
def test_long_work_shows_a_bar_only_on_a_terminal(terminal, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    with progress_bar("native", 2) as advance:
        time.sleep(1.05)
        advance(1)
    assert ("50%" in screen.getvalue()) == bool(screen.getvalue()) == terminal
