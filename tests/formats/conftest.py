from tests.browser import browser, browser_flags, page  # noqa: F401
