import os
import signal
from pathlib import Path

import pytest

# A background job starts with SIGINT ignored, which the children in Ctrl-C tests would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


def shared_folder(name):
    """`LANDMARKXC_DATA` names the data folder; the format samples lie beside it."""
    setting = os.environ.get("LANDMARKXC_DATA")
    if not setting:
        pytest.skip("LANDMARKXC_DATA does not name the folder of public data sets")
    folder = Path(setting) if name == "data" else Path(setting).parent / name
    if not folder.is_dir():
        pytest.skip(f"{folder} is absent (see LANDMARKXC_DATA)")
    return folder


@pytest.fixture(scope="session")
def data_dir():
    return shared_folder("data")


@pytest.fixture(scope="session")
def formats_dir():
    return shared_folder("formats")
