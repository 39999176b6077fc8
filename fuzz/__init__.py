"""Seeds for the fuzzer, and its runner. The seeds are built with the tests' helpers."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
