"""Servers on this machine, for the tests and the benchmark."""

import os
import re

CLOUD_SETTING = re.compile(r"AWS_|AZURE_|GOOGLE_|STORAGE_EMULATOR_HOST$|(https?|all)_proxy$", re.I)


def isolate_from_clouds() -> None:
    """Keeps this process and its children from the user's accounts and from metadata services."""
    for name in filter(CLOUD_SETTING.match, list(os.environ)):
        del os.environ[name]
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "CLOUDSDK_CONFIG"):
        os.environ[name] = os.devnull
