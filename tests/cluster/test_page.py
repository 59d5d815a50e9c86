"""The page at `/`, in headless Chromium. With SCREENSHOTS=FOLDER, it saves what it sees."""

import json
import re
import time

import pytest
from playwright.sync_api import expect

from harness.edited_node import RECORDING
from harness.node_page import PHONE, is_on_first_screen, names, row, save


def test_a_row_has_both_views_a_bar_to_scale_and_the_cause(opened):
    with opened("--demo") as page:
        catalog = row(page, "catalog")
        views = ["A console shows 20% of its limit", "The autoscaler sees 114% of its request"]
        expect(catalog.locator(".view")).to_have_text(views)
        expect(catalog.locator(".sentence")).to_contain_text("90Mi of active page cache")
        bar, rss, request = (catalog.locator(part).bounding_box() for part in (".bar", ".bar i.rss", "b.request"))
        assert rss["width"] / bar["width"] == pytest.approx(52 / 256, abs=0.01)
        assert (request["x"] - bar["x"]) / bar["width"] == pytest.approx(128 / 256, abs=0.01)
        logged = (RECORDING / "eviction-order.txt").read_text().split()
        assert page.locator("#eviction span").all_text_contents() == logged[:-1]
        expect(page.locator("#notices")).to_contain_text("recording")
        expect(page.locator("aside .legend")).to_contain_text("free to request")


@pytest.mark.parametrize("by", ["touch", "keyboard"])
def test_a_row_opens_to_its_sizes_causes_history_and_remedy(opened, edited, by):
    with opened(*edited.flags(), **PHONE) as page:
        catalog = row(page, "catalog")
        expect(catalog.locator(".more")).to_be_hidden()
        if by == "touch":
            catalog.locator("summary").tap()
        else:
            catalog.locator("summary").press("Enter")
        sizes = dict(zip(*(catalog.locator(tag).all_inner_texts() for tag in ("dt", "dd")), strict=True))
        assert (sizes["Request"], sizes["Limit"], sizes["Working set"]) == ("128Mi", "256Mi", "146Mi")
        expect(catalog.locator("li")).to_have_text([re.compile(r"^\+73 points"), re.compile(r"^\+20 points")])
        expect(catalog.locator(".remedy")).to_contain_text("Count it in the request")
        # It comes with a refresh, once there are two samples.
        expect(catalog.locator(".trend")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize("device", [{}, PHONE], ids=["wide", "phone"])
def test_a_crash_loop_comes_first_and_keeps_its_row(opened, edited, device):
    edited.crash_loop("skewed-0")
    edited.grow("shared-memory", 19)
    with opened(*edited.flags(), **device) as page:
        loop, near = page.locator(".problem").all()
        expect(loop.locator("h3")).to_have_text("Crash loop shop/skewed-0 app")
        expect(loop).to_contain_text("6 restarts: CrashLoopBackOff after OOMKilled. OOM-killed 3m ago")
        expect(loop.locator(".remedy")).to_contain_text("raise the limit")
        expect(near).to_contain_text("127Mi that can't be reclaimed, 99% of its limit of 128Mi")
        assert is_on_first_screen(page, loop) and is_on_first_screen(page, near.locator("h3"))
        assert names(page)[:2] == ["shop/skewed-0 app", "shop/shared-memory app"]
        expect(row(page, "skewed-0").locator(".sentence")).to_have_text("It is down: CrashLoopBackOff after OOMKilled.")
        assert page.title().startswith("(2) ")
        page.get_by_label("Filter").fill("catalog")
        near.get_by_role("link").click()
        expect(row(page, "shared-memory").locator(".more")).to_be_in_viewport()
        save(page, f"crash-loop-{page.viewport_size['width']}")


def test_a_leak_shows_its_rate_and_time_left(opened, edited):
    """Its picture is docs/page.png."""
    edited.crash_loop("oom-once")
    with opened(*edited.flags(), viewport={"width": 1400, "height": 900}) as page:
        started = time.monotonic()
        for second in range(1, 31):
            edited.grow("catalog", 1)
            time.sleep(max(0, started + second - time.monotonic()))
        page.reload()
        expect(page.locator(".problem h3").first).to_contain_text("Heading for its limit shop/catalog")
        rate = re.search(r"At ([\d.]+)Mi a minute, it is killed in about", page.inner_text("#problems"))
        assert float(rate[1]) == pytest.approx(60, rel=0.25)
        save(page, "leak", full_page=False)


def test_a_crash_loop_is_not_blamed_on_memory_without_a_kill(opened, edited):
    edited.crash_loop("skewed-0", reason="Error", exit_code=1)
    with opened(*edited.flags()) as page:
        expect(page.locator(".problem")).to_contain_text("No OOM kill is known to have ended its last run")


def test_a_node_that_is_evicting_cordoned_and_overcommitted_says_so(opened, edited):
    edited.node["spec"]["unschedulable"] = True
    edited.node["status"]["allocatable"]["memory"] = "512Mi"
    with opened(*edited.flags(), "--eviction-threshold", "90%", **PHONE) as page:
        expect(page.locator(".problem h3")).to_contain_text(["Evicting pods", "Near eviction shop/dentries app"])
        expect(page.locator(".problem").first).to_contain_text("shop/dentries goes first")
        assert is_on_first_screen(page, page.locator(".problem").first)
        expect(page.locator("#problems")).to_contain_text("Cordoned")
        # 32 + 2 x 128 + 61.04 + 128 + 64 + 300 + 32 in shop, and 16 for the static pod.
        expect(page.locator("aside")).to_contain_text("its pods request 889Mi, and only 512Mi is allocatable")
        expect(page.locator("aside .legend")).to_contain_text("requested 889Mi")
        expect(page.locator("aside")).to_contain_text("It takes no new pods")
        save(page, "evicting")


def test_memory_pressure_shows_after_the_evictions_have_ended(opened, edited):
    edited.node["status"]["conditions"][0] |= {"type": "MemoryPressure", "status": "True"}
    with opened(*edited.flags()) as page:
        expect(page.locator(".problem")).to_contain_text("The kubelet reports MemoryPressure")


def test_a_tab_left_open_follows_the_node_and_keeps_the_readers_place(opened, edited):
    with opened(*edited.flags(), viewport={"width": 1400, "height": 500}) as page:
        expect(page.locator("#problems")).to_contain_text("No recent OOM kill")
        first_read = page.locator("#read").text_content()
        page.get_by_label("Filter").fill("shop")
        summary = row(page, "lazy-free").locator("summary")
        summary.press("Enter")
        summary.evaluate("element => element.scrollIntoView({block: 'center'})")
        place = summary.bounding_box()["y"]
        assert page.evaluate("scrollY") > 0

        edited.grow("shared-memory", 19)
        page.clock.fast_forward(11_000)
        expect(page.locator(".problem h3")).to_contain_text("shop/shared-memory")
        expect(page.locator("#read")).not_to_have_text(first_read)
        assert names(page)[0] == "shop/shared-memory app" and len(names(page)) == 10
        expect(summary).to_be_focused()
        expect(row(page, "lazy-free").locator(".more")).to_be_visible()
        assert summary.bounding_box()["y"] == pytest.approx(place, abs=2)

        page.exporter.process.kill()
        page.exporter.process.wait()
        page.clock.fast_forward(300_000)
        expect(page.get_by_role("alert")).to_contain_text("The exporter is unreachable")
        expect(page.get_by_role("alert")).to_be_in_viewport()
        expect(page.locator("#age")).to_have_text(", 5 min ago")
        assert len(names(page)) == 10


def test_filter_and_sort_survive_a_reload_and_a_link_works_in_an_open_tab(opened, edited):
    with opened(*edited.flags()) as page:
        assert names(page)[:2] == ["shop/dentries app", "shop/skewed-0 app"]
        page.get_by_label("Sort by").select_option("console")
        assert names(page)[0] == "shop/lazy-free app"
        page.get_by_label("Filter").fill("SHOP side")
        page.reload()
        assert names(page) == ["shop/sidecar app", "shop/sidecar proxy"]
        expect(page.locator("#count")).to_have_text("2 of 11 shown")

        page.goto(f"{page.exporter.url}/#filter=proxy&sort=risk")
        expect(page.get_by_label("Filter")).to_have_value("proxy")
        assert names(page) == ["shop/sidecar proxy"]
        expect(page.locator("#eviction li:visible span")).to_have_text("shop/sidecar")
        expect(page.locator("#eviction li:visible")).to_have_attribute("value", "9")
        page.get_by_label("Filter").fill("no such pod")
        expect(page.get_by_text("No container matches")).to_be_visible()


def test_pod_level_resources_have_a_row(opened, edited):
    edited.pod("best-effort")["spec"]["resources"] = {"requests": {"memory": "20Mi"}, "limits": {"memory": "25Mi"}}
    with opened(*edited.flags()) as page:
        whole, container = (page.locator(f'.row[data-key="shop/best-effort{end}"]') for end in ("", " app"))
        expect(whole.locator(".view b")).to_have_text(["96%", "131%"])
        expect(container.locator(".none")).to_have_text(["pod's limit", "pod's request"])
        expect(page.locator(".problem")).to_contain_text("The pod holds 24")
        save(page, "pod-level")


def test_a_page_from_files_with_nothing_running_and_one_with_no_cluster_say_what_they_are(opened, edited):
    edited.objects = [edited.node, edited.pod("dentries") | {"status": {"phase": "Succeeded"}}]
    with opened(*edited.flags()) as page:
        expect(page.locator("#notices")).to_contain_text("come from files")
        expect(page.locator("#empty")).to_have_text("The files hold no running pod on this node.")
    with opened("--path.cgroup", RECORDING / "cgroup") as page:
        expect(page.locator("#notices")).to_contain_text("this machine's own cgroups")
        assert "kubelet.service" in " ".join(names(page))
        assert not re.search("autoscaler|HPA|evict", page.locator("main").text_content() + page.inner_text("body"))
        save(page, "no-cluster")


def luminance(colour):
    channels = [int(part) / 255 for part in colour.removeprefix("rgb(").removesuffix(")").split(",")]
    linear = [value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4 for value in channels]
    return sum(weight * value for weight, value in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


def contrast(one, other):
    darker, lighter = sorted(map(luminance, (one, other)))
    return (lighter + 0.05) / (darker + 0.05)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1400), ("dark", 1400), ("light", 320)])
def test_it_reads_in_light_and_dark_and_without_colour(opened, edited, scheme, width):
    edited.crash_loop("oom-once")
    edited.node["spec"]["unschedulable"] = True
    with opened(*edited.flags(), color_scheme=scheme, viewport={"width": width, "height": 760}) as page:

        def styles(selector, name):
            return page.locator(selector).evaluate_all("(all, name) => all.map(e => getComputedStyle(e)[name])", name)

        backgrounds = styles("body, .problem", "backgroundColor")
        assert (luminance(backgrounds[0]) > 0.5) == (scheme == "light")
        pairs = [(text, back) for text in set(styles(".view b, small, h1", "color")) for back in backgrounds]
        pairs += zip(styles(".badge", "color"), styles(".badge", "backgroundColor"), strict=True)
        assert min(contrast(*pair) for pair in pairs) >= 4.5
        patterns = zip(styles("#heads i", "backgroundImage"), styles("#heads i", "borderStyle"), strict=True)
        assert len(set(patterns)) == page.locator("#heads i").count() == 7
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        lines = page.locator(".view b").evaluate_all("all => all.map(e => e.getClientRects().length)")
        assert set(lines) == {1}
        save(page, f"{scheme}-{width}")


def test_names_stay_text(opened, edited):
    name = '"><img src=x onerror=console.log(1)></script>'
    edited.crash_loop("dentries")
    text = json.dumps(edited.objects).replace('"dentries"', json.dumps(name)).replace("lab-node", "<b>node")
    edited.objects = json.loads(text)
    with opened(*edited.flags()) as page:
        assert names(page)[0] == f"shop/{name} app" and page.locator("img, h1 b").count() == 0
        page.locator(".problem a").click()
        expect(page.locator(".row").first).to_have_attribute("open", "")


def test_it_stays_usable_at_250_pods(opened, edited):
    edited.grow("shared-memory", 19)
    copies = [(pod, f"{pod['metadata']['name']}-copy{number:02}") for pod in edited.objects[1:] for number in range(25)]
    edited.objects[1:] = [pod | {"metadata": pod["metadata"] | {"name": name}} for pod, name in copies]
    with opened(*edited.flags()) as page:
        assert len(names(page)) == 275 and page.locator(".problem:visible").count() == 4
        expect(page.locator("#problems summary")).to_have_text("21 more")
        page.locator(".row").last.scroll_into_view_if_needed()
        for kept_in_view in ("#heads", "#eviction"):
            assert 0 <= page.locator(kept_in_view).bounding_box()["y"] < 400
        page.get_by_label("Filter").fill("skewed copy07")
        assert names(page) == ["shop/skewed-0-copy07 app"]
