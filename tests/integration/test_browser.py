"""Every kind of report in a real browser."""

from types import SimpleNamespace

import pytest
from app_support import enter_empty_directory
from support import PLANE, bowl, tune_in_process
lazy from playwright.sync_api import sync_playwright

import tunery

pytestmark = pytest.mark.slow

MARKUP_NAME = "<img src=x onerror=alert(1)> & $x^2$"
PHONE_WIDTH = 400
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
#: A heading that each kind of report must have.
HEADINGS = {
    "several objectives": "Quality against time",
    "tuning": "Which parameters matter",
    "ablation": "The steps",
    "doe": "Findings",
    "sensitivity": "Findings",
    "comparison": "Who is best",
    "study": "The design",
}


def compute_metrics(config, instance):
    return {"cost": (config[MARKUP_NAME] - 0.3) ** 2 + config["y"] + instance, "seconds": 2 - config["y"]}


def write_reports():
    space = [tunery.Real(MARKUP_NAME, 0, 1), tunery.Real("y", 0, 1)]
    weighted = tune_in_process(
        compute_metrics, space, instances=[0, 1], runs=150, objective="cost@0..3,seconds@0..3", tuner="random"
    )
    tuned = tunery.tune("conditional", runs=200, progress=False)
    return {
        "several objectives": tunery.report(weighted),
        "tuning": tunery.report(tuned),
        "ablation": tunery.ablate(tuned, steps=2, progress=False).path,
        "doe": tunery.report(tune_in_process(tuner="doe", runs=200)),
        "sensitivity": tunery.report(
            tunery.sensitivity(bowl, PLANE, instances=[0], method="morris", progress=False)
        ),
        "comparison": tunery.report(
            tunery.compare("smooth", ["random", "race"], runs=50, repeats=3, progress=False)
        ),
        "study": tunery.study("robust-settings", quick=True, progress=False).path,
    }


def render_report(browser, path):
    page, events = browser.new_page(viewport={"width": PHONE_WIDTH, "height": 800}), []
    for kind in ("dialog", "pageerror", "console"):
        page.on(kind, lambda event: events.append(event))
    page.on("request", lambda request: request.is_navigation_request() or events.append(request.url))
    page.goto(path.absolute().as_uri())
    return SimpleNamespace(
        headings=page.locator("h2").all_inner_texts(),
        verdict=page.locator(".verdict").inner_text(),
        image_widths=page.evaluate("[...document.images].map(image => image.naturalWidth)"),
        width=page.evaluate("document.documentElement.scrollWidth"),
        text=page.locator("body").inner_text(),
        events=events,
    )


@pytest.fixture(scope="module")
def page_cache():
    return {}


@pytest.fixture
def pages(page_cache, chromium, tmp_path_factory):
    """The rendered reports. They are cached by hand, because the fixture `chromium` has function scope."""
    if not page_cache:
        with enter_empty_directory(tmp_path_factory):
            paths = write_reports()
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
                page_cache |= {kind: render_report(browser, path) for kind, path in paths.items()}
    return page_cache


def test_reports_have_a_verdict_and_their_heading(pages):
    for kind, heading in HEADINGS.items():
        assert heading in pages[kind].headings and pages[kind].verdict, kind


def test_figures_render(pages):
    for kind, page in pages.items():
        assert page.image_widths and min(page.image_widths) > 200, kind


def test_reports_fit_a_phone_screen(pages):
    assert [kind for kind, page in pages.items() if page.width > PHONE_WIDTH] == []


def test_reports_run_no_script_and_load_nothing(pages):
    assert [event for page in pages.values() for event in page.events] == []


def test_markup_in_a_name_is_shown_as_text(pages):
    assert MARKUP_NAME in pages["several objectives"].text
