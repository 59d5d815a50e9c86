"""The page at `/`, in headless Chromium. With SCREENSHOTS=FOLDER, it saves what it sees."""

import json
import os
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from harness import memgap
from harness.lab import REPO

RECORDING = REPO / "recordings/v2-systemd"


@contextmanager
def opened(*flags, **options):
    with memgap.serving("serve", *flags) as exporter, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path="/usr/bin/chromium")
        page = browser.new_page(**{"viewport": {"width": 1400, "height": 760}} | options)
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(exporter.url)
        yield page
        assert {url.split("#")[0] for url in requests} == {exporter.url + "/"} and not errors


def names(page):
    return page.locator("tbody tr:visible th").all_text_contents()


def with_pods(tmp_path, change):
    objects = json.loads((RECORDING / "objects.json").read_text())["items"]
    (tmp_path / "objects.json").write_text(json.dumps(change(objects)))
    return ["--path.cgroup", RECORDING / "cgroup", "-f", tmp_path / "objects.json"]


def test_a_row_has_both_views_a_bar_to_scale_and_the_cause():
    with opened("--demo") as page:
        row = page.locator("tbody tr", has_text="catalog").first
        assert row.locator("td.view").all_text_contents() == ["20%", "114% above its request"]
        assert "90Mi of active page cache" in row.locator("p").text_content()
        bar, rss, request = (row.locator(part).bounding_box() for part in (".bar", "i.rss", "b.request"))
        assert rss["width"] / bar["width"] == pytest.approx(52 / 256, abs=0.01)
        assert (request["x"] - bar["x"]) / bar["width"] == pytest.approx(128 / 256, abs=0.01)
        logged = (RECORDING / "eviction-order.txt").read_text().split()
        assert page.locator("#eviction span").all_text_contents() == logged[:-1]
        assert "recording" in page.locator(".notice").text_content()
        assert "free to request" in page.locator("aside .legend").text_content()


def test_filter_and_sort_work_and_survive_a_reload():
    with opened("--demo") as page:
        assert names(page)[:2] == ["shop/dentries app", "shop/skewed-0 app"]
        page.get_by_label("Sort by").select_option("console")
        assert names(page)[0] == "shop/lazy-free app"
        page.get_by_label("Filter").fill("SHOP side")
        page.reload()
        assert names(page) == ["shop/sidecar app", "shop/sidecar proxy"]
        assert page.locator("#count").text_content() == "2 of 11 containers"


def luminance(colour):
    channels = [int(part) / 255 for part in colour.removeprefix("rgb(").removesuffix(")").split(",")]
    linear = [value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4 for value in channels]
    return sum(weight * value for weight, value in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


@pytest.mark.parametrize(("scheme", "width"), [("light", 1400), ("dark", 1400), ("light", 420)])
def test_it_reads_in_light_and_dark_and_without_colour(scheme, width):
    with opened("--demo", color_scheme=scheme, viewport={"width": width, "height": 760}) as page:

        def styles(selector, name):
            return page.locator(selector).evaluate_all("(all, name) => all.map(e => getComputedStyle(e)[name])", name)

        [background] = map(luminance, styles("body", "backgroundColor"))
        assert (background > 0.5) == (scheme == "light")
        for text in map(luminance, set(styles("td, small, h1", "color"))):
            assert (max(text, background) + 0.05) / (min(text, background) + 0.05) >= 4.5
        patterns = zip(styles("thead i", "backgroundImage"), styles("thead i", "borderStyle"), strict=True)
        assert len(set(patterns)) == page.locator("thead i").count() == 7
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        if "SCREENSHOTS" in os.environ:
            page.screenshot(path=f"{os.environ['SCREENSHOTS']}/page-{scheme}-{width}.png", full_page=True)


def test_names_stay_text(tmp_path):
    name = '"><img src=x onerror=console.log(1)></script>'

    def renamed(objects):
        return json.loads(json.dumps(objects).replace('"dentries"', json.dumps(name)).replace("lab-node", "<b>node"))

    with opened(*with_pods(tmp_path, renamed)) as page:
        assert names(page)[0] == f"shop/{name} app" and page.locator("img, h1 b").count() == 0


def test_it_stays_usable_at_250_pods(tmp_path):
    def many(objects):
        node, *pods = objects
        copies = [(pod, f"{pod['metadata']['name']}-copy{number:02}") for pod in pods for number in range(25)]
        return [node, *(pod | {"metadata": pod["metadata"] | {"name": name}} for pod, name in copies)]

    with opened(*with_pods(tmp_path, many)) as page:
        assert len(names(page)) == 275
        page.locator("tbody tr").last.scroll_into_view_if_needed()
        for kept_in_view in ("thead th", "#eviction"):
            assert 0 <= page.locator(kept_in_view).first.bounding_box()["y"] < 400
        page.get_by_label("Filter").fill("skewed copy07")
        assert names(page) == ["shop/skewed-0-copy07 app"]
