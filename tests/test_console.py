"""The page at /ui, in headless Chromium. $ESQLAKE_SCREENSHOTS names a folder for pictures."""

import os
import shutil

import pytest
from harness import ROOT, SANITIZED, TIMEOUT_SECONDS
from playwright.sync_api import expect, sync_playwright
from served import eventually, metric, serve, write_large

pytestmark = pytest.mark.skipif(SANITIZED, reason="it is the page that is under test")

TOKEN = "not-a-real-token"
LOGS = f'FROM "{ROOT}/examples/logs/**/*.parquet"'
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

expect.set_options(timeout=TIMEOUT_SECONDS * 1000)


@pytest.fixture(scope="module")
def server(folder, shared_gate):
    with serve("--allow", folder, "--allow", ROOT / "examples", *shared_gate.options) as started:
        yield started


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    if not program:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is missing")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def page(browser, server):
    """Afterwards there must have been no script error, policy violation or outside request."""
    opened = browser.new_page(viewport={"width": 1280, "height": 800})
    faults = []
    opened.on("pageerror", lambda error: faults.append(error))
    opened.on("console", lambda line: "load resource" in line.text or faults.append(line.text))
    opened.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
    opened.goto(server.http + "/ui")
    yield opened
    opened.close()
    assert not faults


def run(page, text):
    page.fill("#query", text)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#run")).to_be_enabled()


def picture(page, name):
    if folder := os.environ.get("ESQLAKE_SCREENSHOTS"):
        for scheme in ["light", "dark"]:
            page.emulate_media(color_scheme=scheme)
            page.screenshot(path=f"{folder}/{name}-{scheme}.png")


def test_values_are_exact_and_stay_text(page):
    markup = "<img src=x onerror=alert(1)>"
    run(page, f'ROW `<b>` = "{markup}", n = 9007199254740993, d = [1.0, 2.5], z = null')
    expect(page.locator("td")).to_have_text([markup, "9007199254740993", "[1.0, 2.5]", "null"])
    expect(page.locator("th").first).to_have_text("<b>keyword")
    assert page.locator("main img, main b, #chart svg").count() == 0


def test_an_error_is_marked_at_its_place(page):
    run(page, 'FROM requests\n| EVAL face = "🙂" | WHERE staus > 400')
    expect(page.locator("#notes .error")).to_contain_text("did you mean [status]")
    expect(page.locator("#paint .fault")).to_have_text("staus")
    picture(page, "error")
    run(page, "ROW a = 1 / 0")
    expect(page.locator("#notes p")).to_contain_text("by zero")


def test_a_bucketed_result_gets_a_chart(page):
    page.click("summary:text('requests')")
    stats = "STATS n = COUNT(*), slowest = MAX(latency) BY hour = BUCKET(ts, 2 hours), service"
    run(page, f"{LOGS}\n| WHERE status < 500 // the rest is in the plan\n| {stats}\n| SORT hour")
    expect(page.locator("#chart rect")).to_have_count(page.locator("tbody tr").count())
    picture(page, "chart")
    run(page, "ROW k = [1, 2, 4] | MV_EXPAND k | STATS a = SUM(k), b = SUM(8 / k) BY k")
    bars = [bar.bounding_box() for bar in page.locator("#chart rect").all()]
    assert [round(bar["height"] / bars[0]["height"]) for bar in bars] == [1, 2, 4]
    assert bars[2]["x"] - bars[1]["x"] == pytest.approx(2 * (bars[1]["x"] - bars[0]["x"]), abs=1)
    page.select_option("#chart select", "b")
    expect(page.locator("#chart title")).to_have_text(["1: 8", "2: 4", "4: 2"])


def test_the_plan_shows_what_was_pruned(page):
    run(page, f'{LOGS}\n| WHERE day == "2026-03-02" AND status >= 500\n| STATS COUNT(*) BY service')
    page.click("#tabs >> text=Plan")
    expect(page.locator("#plan")).to_contain_text("Optimized plan")
    expect(page.locator(".skipped")).to_have_text(["folders skipped by partition2"])
    expect(page.locator(".cost").first).to_contain_text("rows")
    picture(page, "plan")


def test_datasets(page):
    page.click("summary:text('requests')")
    expect(page.locator(".field").first).to_have_text("idinteger")
    page.click("text=Preview")
    expect(page.locator("#status")).to_contain_text("8 rows in")
    picture(page, "table")


def test_a_long_result_is_stopped_and_says_so(page, folder):
    large = write_large(folder)
    run(page, f"{large} | LIMIT 10000")
    expect(page.locator("#status")).to_contain_text("10,000 rows in")
    for text in [large, f"{large} | LIMIT 10001"]:
        run(page, text)
        expect(page.locator("#status")).to_have_text("first 10,000 rows")
        expect(page.locator("#notes")).to_contain_text("There are more")
    run(page, f"{large} | EVAL `é` = id | EVAL x = 1 / `é`")
    expect(page.locator("#notes")).to_contain_text("1 / `é`")
    page.locator("tbody tr").last.scroll_into_view_if_needed()
    expect(page.locator("tbody tr")).to_have_count(400)


def test_cancelling(page, server, shared_gate):
    page.fill("#query", shared_gate.query)
    page.click("#run")
    eventually(lambda: shared_gate.web.requests)
    page.click("#cancel")
    expect(page.locator("#status")).to_have_text("Cancelled")
    eventually(lambda: metric(server, "queries_running") == 0)


def test_the_token_is_asked_for(page):
    with serve(ESQLAKE_TOKEN=TOKEN) as guarded:
        page.goto(guarded.http + "/ui")
        page.fill("#token", "a-wrong-one")
        page.keyboard.press("Enter")
        expect(page.locator("#datasets")).to_contain_text("the token is wrong")
        picture(page, "token")
        page.fill("#token", TOKEN)
        page.keyboard.press("Enter")
        expect(page.locator("#sign-in")).to_be_hidden()
        run(page, "ROW a = 42")
        expect(page.locator("td")).to_have_text(["42"])
