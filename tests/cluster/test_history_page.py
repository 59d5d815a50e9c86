"""The page of `history -o html`, in headless Chromium. With SCREENSHOTS=FOLDER, it saves what it sees."""

import os
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from harness import memgap
from harness.lab import run


@contextmanager
def opened(folder, *flags, **options):
    file = folder / "history.html"
    file.write_text(run(memgap.binary(), "history", "--demo", "-o", "html", *flags))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path="/usr/bin/chromium")
        page = browser.new_page(**{"viewport": {"width": 1200, "height": 800}} | options)
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(file.as_uri())
        yield page
        if "SCREENSHOTS" in os.environ:
            page.screenshot(path=f"{os.environ['SCREENSHOTS']}/history-{folder.name}.png", full_page=True)
        assert (requests, errors) == ([file.as_uri()], [])


def test_the_chart_is_to_scale_and_its_marks_are_the_rows_of_the_table(tmp_path):
    with opened(tmp_path, "catalog") as page:
        assert "because of the cache of app" in page.locator(".verdict").inner_text()
        chart = page.locator("figure").first
        line = chart.locator(".plot path.actual").evaluate("path => [path.getBBox().y, path.getBBox().height]")
        zero, eight = (float(chart.locator(f"text[text-anchor=end]:text-is('{n}')").get_attribute("y")) for n in (0, 8))
        # It ran from 3 replicas to 8.
        assert line[1] == pytest.approx((zero - eight) * 5 / 8, abs=1)
        assert line[0] == pytest.approx(eight, abs=5)
        rows = [str(index + 1) for index in range(page.locator(".numbered tbody tr").count())]
        assert rows and chart.locator(".mark text").all_text_contents() == rows


def test_a_what_if_is_drawn_beside_what_happened_and_fits_a_phone(tmp_path):
    phone = {"viewport": {"width": 390, "height": 800}, "color_scheme": "dark"}
    with opened(tmp_path, "sessions", "--target", "90%", **phone) as page:
        assert "fewer pod-hours" in page.locator(".verdict").inner_text()
        chart = page.locator("figure:has(.what-if)")
        real, other = (chart.locator(f".plot path.{name}").bounding_box() for name in ("actual", "what-if"))
        assert other["y"] > real["y"]
        assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_the_ranking_leads_to_each_story(tmp_path):
    with opened(tmp_path, "-A") as page:
        assert page.locator("article").count() == 7
        page.get_by_role("link", name="quotes").click()
        story = page.locator("article:target")
        assert "shop/quotes" in story.locator("h1").inner_text()
        assert story.locator("rect.band").count() == 2
