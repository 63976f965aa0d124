"""The two pages, in a real browser."""

import shutil

import pytest
from starlette.applications import Starlette
from starlette.routing import Mount

import helpdesk
import landmarkxc as lx
from landmarkxc.serving.http import create_app
from servers import PATIENCE, library_model, running, saved

playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
expect = playwright.expect
expect.set_options(timeout=1000 * PATIENCE)

MARKUP = "<img src=x onerror=document.title=1><b>bold</b>"
TEXT = f"😀 The printer has no toner, so I want a refund {MARKUP}"


@pytest.fixture(scope="module")
def browser():
    programs = map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])
    if not (program := next(filter(None, programs), None)):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser, tmp_path, monkeypatch):
    """The page of a server below a prefix and behind a token, watched for errors and requests."""
    monkeypatch.setenv("LANDMARKXC_TOKEN", "sesame")
    library_model().save(tmp_path / "library.lxc")
    model = lx.edit(helpdesk.model(), rename={"refund": MARKUP})
    app = create_app([saved(tmp_path, model), tmp_path / "library.lxc"])
    login, addresses, errors = {"username": "", "password": "sesame"}, [], []
    with (
        running(Starlette(routes=[Mount("/tags", app)])) as client,
        browser.new_context(http_credentials=login) as context,
    ):
        page = context.new_page()
        page.on("request", lambda request: addresses.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Security" in line.text and errors.append(line.text))
        page.goto(f"{client.url}/tags/")
        yield page
    assert errors == []
    assert {address.startswith(f"{client.url}/tags/") for address in addresses} == {True}


def test_a_pasted_text_gets_tags_and_a_picked_tag_its_words(page):
    page.fill("#text", TEXT)
    tags = helpdesk.model().tag([TEXT], 8)[0]
    names = [MARKUP if label == "refund" else label for label, _ in tags]
    expect(page.locator("#tags .name")).to_have_text(names)
    shown = [float(each[:-1]) for each in page.locator("#tags .figure").all_text_contents()]
    assert shown == pytest.approx([100 * score for _, score in tags], abs=0.051)
    for name, word, other in (("printer", "toner", "refund"), (MARKUP, "refund", "toner")):
        page.locator("#tags button").nth(names.index(name)).click()
        expect(page.locator("#chosen")).to_have_text(name)
        marked = page.locator("#words mark.for").all_text_contents()
        assert (word in marked, other in marked) == (True, False)
        assert page.locator("#words").text_content() == TEXT
    assert page.locator("main img, main b").count() == 0
    assert page.title() == "landmarkxc"


def test_steering_languages_and_errors(page):
    page.fill("#text", TEXT)
    page.select_option("#project", "library")
    page.select_option("#language", "de")
    page.fill("#only", "printer; sou*")
    expect(page.locator("#tags .name")).to_have_text(
        ["N10 printer auf Deutsch", "N13 sound auf Deutsch"]
    )
    page.fill("#exclude", MARKUP)
    expect(page.locator("#status")).to_contain_text(f"has no label '{MARKUP}'")
    assert page.locator("#tags li, main img").count() == 0


def test_the_openapi_page_lists_the_calls_and_makes_them(page):
    page.click("text=HTTP interface")
    expect(page.locator("#calls details")).to_have_count(8)
    call = page.locator("#calls details").first
    call.locator("textarea").fill('{"text": "no toner", "limit": 1}')
    call.locator("button").click()
    expect(call.locator("pre")).to_contain_text('"uri": "printer"')
