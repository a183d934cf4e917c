import pytest
from standin import Binary


@pytest.fixture
def binary(tmp_path):
    binary = Binary(tmp_path)
    yield binary
    binary.stop()
