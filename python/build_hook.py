"""Puts the native programs, library, plugins and extension into the wheel.

The wheel installs them as `make install` does, so its command starts without Python.
$ESQLAKE_BUILD names a finished build to take them from, in place of running `make`.
"""

import os
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class NativeFiles(BuildHookInterface):  # type: ignore[misc]
    def compile(self) -> None:
        # The first step stands apart, since `make` itself may be among what is missing.
        environment = {**os.environ, "ESQLAKE_NO_SUDO": "1"}
        for step in (["scripts/install-packages", "scripts/packages.txt"], ["make"]):
            if subprocess.run(step, cwd=self.root, env=environment).returncode:
                raise SystemExit(f"`{' '.join(step)}` failed; its message is above")

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise SystemExit("for development, run `make` and put build/python in $PYTHONPATH")
        build = os.environ.get("ESQLAKE_BUILD")
        if not build:
            self.compile()
        self.staging = tempfile.TemporaryDirectory()
        prefix = Path(self.staging.name)
        for component in ("runtime", "python"):
            install = ["cmake", "--install", build or "build", "--component", component]
            subprocess.run([*install, "--prefix", prefix], cwd=self.root, check=True)
        if not (prefix / "python").exists():
            raise SystemExit("the build found no headers of Python 3.10 or later")

        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(pure_python=False, tag=f"cp310-abi3-{platform}")
        build_data["force_include"][str(prefix / "python")] = "esqlake"
        # `pip install --target` would drop a folder named lib.
        for library in (prefix / "lib").iterdir():
            library.rename(prefix / "libexec" / "esqlake" / library.name)
        for folder in ("libexec", "share"):
            build_data["shared_data"][str(prefix / folder)] = folder
        for program in (prefix / "bin").iterdir():
            build_data["shared_scripts"][str(program)] = program.name

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.staging.cleanup()
