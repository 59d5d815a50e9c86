"""The page at `/` during staged incidents, in headless Chromium. With SCREENSHOTS=FOLDER, it saves what it sees."""

import json
import re
import shutil
import socket
import time

from playwright.sync_api import expect

from harness import node_page
from harness.lab import eventually
from harness.node_page import PHONE, is_on_first_screen, row, save


def each_second(seconds, step):
    started = time.monotonic()
    for second in range(1, seconds + 1):
        step()
        time.sleep(max(0, started + second - time.monotonic()))


def wait_for_rounds(page, count):
    def rounds():
        return page.exporter.scrape().value("memgap_sample_rounds_total")

    goal = rounds() + count
    eventually(lambda: rounds() >= goal)


def heights(trend, shares):
    """How high the filled area is at each share of the chart's width, from 0 to 1."""
    script = """(svg, shares) => shares.map(share => {
      const { width, height } = svg.viewBox.baseVal, area = svg.querySelector("path.filled");
      const rows = [...Array(100).keys()].map(row => new DOMPoint(share * width, (row + 0.5) / 100 * height));
      return rows.filter(point => area.isPointInFill(point)).length / 100;
    })"""
    return trend.locator(".plot svg").evaluate(script, shares)


def test_a_second_leak_has_its_countdown_before_all_past_kills(opened, edited):
    for pod in ("catalog", "dentries", "lazy-free", "oom-once", "shared-memory"):
        edited.was_killed(pod)
    edited.crash_loop("skewed-0")
    with opened(*edited.flags()) as page:
        each_second(20, lambda: edited.grow("catalog", 3))
        page.reload()
        first = page.locator(".problem").first
        expect(first.locator("h3")).to_contain_text("Heading for its limit shop/catalog")
        expect(first).to_contain_text(re.compile(r"it is killed in about \d+s\. OOM-killed"))
        assert is_on_first_screen(page, first)
        assert page.locator(".problem .remedy").count() == page.locator(".problem").count() == 6
        save(page, "second-leak", full_page=False)


def test_a_spike_is_drawn_as_a_step_and_a_dead_container_as_a_gap(opened, edited):
    with opened(*edited.flags()) as page:
        wait_for_rounds(page, 6)
        edited.grow("catalog", 190)
        wait_for_rounds(page, 3)
        page.reload()
        # From 52Mi to 242Mi of 256Mi, with nothing between.
        drawn = heights(page.locator(".problem .trend"), [(column + 0.5) / 60 for column in range(60)])
        assert len(set(drawn)) == 2
        assert drawn[20] < 0.3 < drawn[-1]
        save(page, "spike", full_page=False)

        shutil.rmtree(edited.cgroup("catalog"))
        wait_for_rounds(page, 4)
        page.reload()
        dead = row(page, edited.pod("catalog")["metadata"]["name"])
        dead.locator("summary").click()
        before, now = heights(dead.locator(".trend"), [0.1, 0.99])
        assert before > 0.1 and now == 0
        save(page, "gap", full_page=False)


def test_an_eviction_is_foretold_and_one_that_has_happened_is_explained(opened, edited):
    edited.evict("dentries", "900Mi")
    edited.fill("best-effort", 1800)
    with opened(*edited.flags()) as page:
        each_second(20, lambda: edited.fill("best-effort", 8))
        page.reload()
        coming, past = page.locator(".problem").all()
        expect(coming.locator("h3")).to_have_text("Heading for eviction shop/best-effort app")
        expect(coming).to_contain_text(re.compile(r"has no limit\. .* goes first\. It grows by .* is evicted in about"))
        expect(past.locator("h3")).to_have_text("Evicted shop/dentries app")
        expect(past).to_contain_text("Evicted 3m ago.")
        expect(past.locator(".remedy")).to_contain_text("A request of 992Mi would have spared it")
        expect(page.locator(".calm")).to_have_count(0)
        page.get_by_label("Sort by").select_option("risk")
        assert node_page.names(page)[0] == "shop/best-effort app"
        save(page, "eviction", full_page=False)


def test_after_a_restart_the_tab_has_the_new_nodes_name_and_no_green_all_clear(opened, edited):
    with opened(*edited.flags()) as page:
        expect(page.locator("h1")).to_have_text("Memory on lab-node")
        page.exporter.process.kill()
        page.exporter.process.wait()
        edited.objects = json.loads(json.dumps(edited.objects).replace("lab-node", "other-node"))
        with node_page.serving(*edited.flags(), address=page.exporter.address()):
            page.clock.fast_forward(11_000)
            expect(page.locator("h1")).to_have_text("Memory on other-node")
            expect(page.locator("#problems")).to_contain_text(re.compile(r"The record began only \d+s ago"))
            expect(page.locator(".calm")).to_have_count(0)
            save(page, "restart", full_page=False)


def test_with_no_figures_there_is_no_all_clear(opened, edited):
    shutil.rmtree(edited.folder / "cgroup/kubepods.slice")
    with opened(*edited.flags()) as page:
        expect(page.locator("#notices")).to_contain_text("No figures for")
        expect(page.locator("#problems")).to_have_text("")


def test_a_tab_that_was_opened_before_the_exporter_was_ready_tries_again(browser, edited, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent_api:
        cluster = {"name": "a", "cluster": {"server": f"http://127.0.0.1:{silent_api.getsockname()[1]}"}}
        config = {
            "clusters": [cluster],
            "contexts": [{"name": "a", "context": {"cluster": "a"}}],
            "current-context": "a",
        }
        (tmp_path / "kubeconfig").write_text(json.dumps(config))
        flags = ["--kubeconfig", tmp_path / "kubeconfig", "--node-name", "a", "--path.cgroup", tmp_path / "cgroup"]
        with node_page.serving(*flags) as exporter:
            page = browser.new_page()
            assert page.goto(exporter.url).status == 503
            with page.expect_response(exporter.url + "/") as again:
                expect(page.locator("body")).to_contain_text("the first list of pods is not in yet")
            assert again.value.status == 503
            page.close()


def test_an_opened_row_is_in_the_link_and_the_heads_do_not_cover_the_focus(opened, edited):
    with opened(*edited.flags(), viewport={"width": 1400, "height": 400}) as page:
        row(page, "lazy-free").locator("summary").click()
        expect(page).to_have_url(re.compile("open=shop%2Flazy-free"))
        page.reload()
        expect(row(page, "lazy-free").locator(".more")).to_be_visible()

        page.locator(".row > summary").last.focus()
        for _ in range(9):
            page.keyboard.press("Shift+Tab")
            heads, focused = page.locator("#heads").bounding_box(), page.locator(":focus").bounding_box()
            assert focused["y"] >= heads["y"] + heads["height"] - 1


def test_on_a_phone_fit_and_eviction_are_one_tap_away(opened, edited):
    with opened(*edited.flags(), **PHONE) as page:
        for name in ("What still fits", "Who is evicted first"):
            page.evaluate("scrollTo(0, 0)")
            button = page.get_by_role("button", name=name)
            assert is_on_first_screen(page, button)
            save(page, "phone", full_page=False)
            button.tap()
            expect(page.get_by_role("heading", name=name)).to_be_in_viewport()
