import os
from pathlib import Path

import pytest

from tests.helpers import write_tiny_backbone, write_tiny_convnext


def pytest_collection_modifyitems(items):
    """Whole studies go first, or one worker is left alone with them at the end."""
    items.sort(key=lambda item: item.path.parent.name != "studies")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["PAPFLOW_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def real_data():
    if "PAPFLOW_TEST_DATA" not in os.environ:
        pytest.skip("PAPFLOW_TEST_DATA is not set")
    return Path(os.environ["PAPFLOW_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def tiny_convnext(tmp_path_factory):
    write_tiny_convnext(path := tmp_path_factory.mktemp("weights") / "tiny.safetensors")
    return path


@pytest.fixture(scope="session")
def tiny_backbone(tiny_convnext):
    return write_tiny_backbone(tiny_convnext.with_suffix(""))
