"""Runs the tests in on_ray.py, where Ray can reach nothing but loopback."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BINARY, SANITIZED

from loopback.ray_cluster import isolated


@pytest.mark.skipif(SANITIZED, reason="Python is not built with sanitizers")
def test_on_a_ray_cluster():
    if subprocess.run(isolated(["true"]), capture_output=True, check=False).returncode:
        pytest.skip("this user cannot make a network namespace")
    tests = Path(__file__).with_name("on_ray.py")
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "--tb=short", tests]
    environment = {**os.environ, "PYTHONPATH": str(BINARY.parent / "python")}
    done = subprocess.run(
        isolated(command), env=environment, capture_output=True, text=True, timeout=900, check=False
    )
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr[-2000:]
