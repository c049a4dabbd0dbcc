import shutil
import socket
import threading
from contextlib import ExitStack, contextmanager

import pytest

uvicorn = pytest.importorskip("uvicorn")


@contextmanager
def serving(campaign):
    from wherenext.web.app import create_app

    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(create_app(campaign), log_level="error"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def visit():
    """Opens a campaign in Chromium. The test fails if the page has an error, or asks anything of another place."""
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("Chromium is not installed")
    playwright = pytest.importorskip("playwright.sync_api")
    faults = []
    with ExitStack() as servers, playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)

        def open_page(campaign, **context):
            address, page = servers.enter_context(serving(campaign)), browser.new_page(**context)
            page.route(
                lambda url: not url.startswith(address), lambda out: (faults.append(out.request.url), out.abort())
            )
            page.on("pageerror", faults.append)
            page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
            page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
            page.goto(address)
            page.wait_for_selector("body:not(.busy) #map canvas")
            return page

        yield open_page
        browser.close()
    assert not faults
