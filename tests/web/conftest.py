import pytest

from tests.browser import browser, browser_flags, page  # noqa: F401
from tests.web.server import FAST, serving


@pytest.fixture(scope="session")
def server():
    with serving("web", *FAST) as url:
        yield url
