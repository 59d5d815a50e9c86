"""Opens the node exporter's page in a browser, and finds things on it."""

import os
from contextlib import contextmanager

from playwright.sync_api import expect

from harness import memgap

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
expect.set_options(timeout=30_000)


def serving(*flags, **options):
    """With no environment, so that it can't find a real cluster."""
    return memgap.serving("serve", *flags, wrapper=["env", "-i", "HOME=/nonexistent"], **options)


@contextmanager
def opened(browser, *flags, **options):
    with serving(*flags) as exporter:
        page = browser.new_page(**{"viewport": {"width": 1400, "height": 760}} | options)
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda message: errors.append(message.text))
        page.clock.install()
        page.goto(exporter.url)
        page.exporter = exporter
        yield page
        page.close()
        assert {url.split("#")[0] for url in requests} == {exporter.url + "/"}
        assert not [error for error in errors if "ERR_CONNECTION" not in error]


def names(page):
    return page.locator(".row:visible").evaluate_all("rows => rows.map(row => row.dataset.key)")


def row(page, name):
    return page.locator(f'.row[data-key*="{name}"]').first


def is_on_first_screen(page, element):
    box = element.bounding_box()
    return box["y"] >= 0 and box["y"] + box["height"] <= page.viewport_size["height"]


def save(page, name, full_page=True):
    if "SCREENSHOTS" in os.environ:
        page.screenshot(path=f"{os.environ['SCREENSHOTS']}/page-{name}.png", full_page=full_page)
