import pytest

from tests.rewrite.world import serving


@pytest.fixture(autouse=True, scope="package")
def api():
    with serving():
        yield
