"""Code that needs a process of its own."""

import os
import subprocess
import sys
import textwrap

import pytest

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def run(code, **variables):
    """What `code` prints, or the end of its traceback."""
    environment = {name: value for name, value in {**os.environ, **variables}.items() if value is not None}
    command = [sys.executable, "-c", "import os, sys, numpy as np, ordina\n" + textwrap.dedent(code)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120, check=False)
    return done.stdout.strip() if done.returncode == 0 else f"failed: {done.stderr[-2000:]}"
