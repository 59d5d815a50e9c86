"""The pages of `history` and `advise`, in headless Chromium. With SCREENSHOTS=FOLDER, it saves what it sees."""

import json
import os
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from harness import memgap
from harness.lab import run

PHONE = {"width": 390, "height": 800}
# A4 less the page's margins of 14 mm, in CSS pixels.
A4 = {"width": 688, "height": 1016}
LONG_NAME = "recommendations-nightly-feature-extraction-worker-europewest4b"
# Each piece of text and each chart that is hidden or cut by the window or by a box around it.
CUT_OFF = """() => [...document.querySelectorAll('td, p, li, pre, h2, span, text, .plot path')].filter(each => {
    const box = each.getBoundingClientRect()
    const isCut = parent => parent && (parent.scrollWidth > parent.clientWidth + 1 && parent.tagName != 'svg'
        && getComputedStyle(parent).overflowX != 'visible' || isCut(parent.parentElement))
    return box.width > 0 && (box.left < 0 || box.right > innerWidth + 0.5 || isCut(each))
}).map(each => each.outerHTML.slice(0, 200))"""
LINES_OF_EACH = """cells => cells.map(cell => {
    const text = new Range()
    text.selectNodeContents(cell)
    return text.getClientRects().length
})"""
TOP_AND_TEXT = "cells => cells.map(cell => [cell.parentNode.getBoundingClientRect().y, cell.textContent])"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path="/usr/bin/chromium")


@pytest.fixture
def opened(browser, tmp_path):
    @contextmanager
    def open_page(command, *flags, rename=str, **options):
        file = tmp_path / "report.html"
        file.write_text(rename(run(memgap.binary(), command, "--demo", "-o", "html", *flags)))
        page = browser.new_page(**{"viewport": {"width": 1200, "height": 800}} | options)
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(file.as_uri())
        yield page
        if "SCREENSHOTS" in os.environ:
            page.screenshot(path=f"{os.environ['SCREENSHOTS']}/{command}-{tmp_path.name}.png", full_page=True)
            page.pdf(path=f"{os.environ['SCREENSHOTS']}/{command}-{tmp_path.name}.pdf", format="A4")
        assert (requests, errors) == ([file.as_uri()], [])

    return open_page


def level_of(chart, label):
    """Where the value axis has this label, in pixels from the top."""
    rule = chart.locator(f".plot > line:has(+ text:text-is('{label}'))")
    return rule.evaluate("line => line.getBoundingClientRect().y")


def extent_of(chart, role):
    path = chart.locator(f".plot path.{role}")
    return path.evaluate("path => [path.getBoundingClientRect().top, path.getBoundingClientRect().bottom]")


@pytest.mark.parametrize("media, viewport", [("screen", PHONE), ("print", A4)], ids=["phone", "a4"])
@pytest.mark.parametrize("line", ["advise", "history -A --target 90%"])
def test_nothing_is_cut_off(opened, line, media, viewport):
    with opened(*line.split(), viewport=viewport) as page:
        page.emulate_media(media=media)
        assert page.locator("figure").count() >= 7
        assert page.evaluate(CUT_OFF) == []
        assert page.locator(".plot text:visible").first.bounding_box()["height"] >= 12


@pytest.mark.parametrize("media, viewport", [("screen", PHONE), ("print", A4)], ids=["phone", "a4"])
def test_a_long_name_leaves_the_summary_readable(opened, media, viewport):
    with opened("advise", rename=lambda page: page.replace("catalog", LONG_NAME), viewport=viewport) as page:
        page.emulate_media(media=media)
        assert LONG_NAME in page.locator(".summary").inner_text()
        assert page.evaluate(CUT_OFF) == []
        assert max(page.locator(".summary td.figure").evaluate_all(LINES_OF_EACH)) == 1


def test_the_chart_is_to_scale_and_its_marks_are_the_rows_of_the_table(opened):
    with opened("history", "catalog") as page:
        assert "because of the cache of app" in page.locator(".verdict").first.inner_text()
        chart = page.locator("figure").first
        zero, eight = level_of(chart, 0), level_of(chart, 8)
        # It ran from 3 replicas to 8.
        assert extent_of(chart, "actual") == pytest.approx([eight, zero + (eight - zero) * 3 / 8], abs=1.5)
        rows = [str(index + 1) for index in range(page.locator(".numbered tbody tr").count())]
        assert rows and chart.locator(".mark text").all_text_contents() == rows
        assert page.locator("figcaption", has_text="The cache of app").count() == 1
        assert page.locator("h3").last.inner_text() == "What to do"


def test_a_what_if_is_drawn_beside_the_replay_with_how_far_to_trust_it(opened):
    with opened("history", "sessions", "--target", "90%", viewport=PHONE, color_scheme="dark") as page:
        headline = page.locator(".verdict").first.inner_text()
        assert "fewer pod-hours" in headline and "match is good" in headline
        chart = page.locator("figure:has(.what-if)")
        assert extent_of(chart, "what-if")[0] > extent_of(chart, "actual")[0]


def test_the_ranking_leads_to_each_story_and_back(opened):
    with opened("history", "-n", "shop") as page:
        assert page.locator("section").count() == 7
        assert page.locator("td[data-title='IN TROUBLE']").all_inner_texts()[:4] == ["32m", "29m", "28m", "7m"]
        page.get_by_role("link", name="quotes").click()
        story = page.locator("section:target")
        assert "shop/quotes" in story.locator("h2").inner_text()
        assert story.locator("rect.band").count() == 2
        story.get_by_role("link", name="All autoscalers").click()
        assert page.evaluate("scrollY") == 0


@pytest.mark.parametrize("viewport", [PHONE, {"width": 1200, "height": 800}], ids=["phone", "desktop"])
def test_the_summary_sorts_by_a_title_and_keeps_its_total_last(opened, viewport):
    with opened("advise", viewport=viewport) as page:
        assert "From a built-in recording" in page.locator("body").inner_text()

        def shown(title):
            cells = page.locator(f".summary tr:first-child td[data-title='{title}']")
            return [text for _, text in sorted(cells.evaluate_all(TOP_AND_TEXT))]

        *by_risk, total = shown("WORKLOAD")
        assert total == "Total" and by_risk != sorted(by_risk)
        page.locator("th label", has_text="WORKLOAD").click()
        assert shown("WORKLOAD") == [*sorted(by_risk), "Total"]
        page.locator("th label", has_text="RESERVED").click()
        changes = [
            0 if text == "-" else float(text[:-2]) * {"Mi": 1, "Gi": 1024}[text[-2:]] for text in shown("RESERVED")
        ]
        assert changes[:-1] == sorted(changes[:-1]) and changes[-1] == pytest.approx(sum(changes[:-1]), rel=0.02, abs=8)


def test_a_workloads_section_opens_with_its_figures_and_draws_them_to_scale(opened):
    workloads = json.loads(run(memgap.binary(), "advise", "gateway", "--demo", "-o", "json"))["workloads"]
    proxy = next(each for each in workloads[0]["containers"] if each["container"] == "proxy")
    advised = proxy["advisedRequestBytes"] >> 20
    with opened("advise", "gateway") as page:
        row = page.locator("section h2 + table tr", has_text="Memory request of proxy")
        assert row.locator("td.figure").all_inner_texts() == ["64Mi", f"{advised}Mi"]
        chart = page.locator("figure", has_text="Container proxy")
        legend = chart.locator("figcaption").inner_text()
        assert all(text in legend for text in ["today's request 64Mi", f"advised request {advised}Mi", "limit 1Gi"])
        last = page.locator("section > :last-child").inner_text()
        assert f"{advised}Mi" in last and "kubectl" in last
        zero, limit = level_of(chart, 0), level_of(chart, "1Gi")
        for role, mebibytes in [("target", 64), ("what-if", advised), ("bound", 1024)]:
            assert sum(extent_of(chart, role)) / 2 == pytest.approx(zero + (limit - zero) * mebibytes / 1024, abs=1)
