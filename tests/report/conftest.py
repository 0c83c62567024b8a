import csv
import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from helpers import NASTY
from itree_samplers import HLDA

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a page, which must then log nothing, show no dialog and ask for nothing but files beside it."""
    page, trouble = browser.new_page(), []
    for event in ("pageerror", "dialog"):
        page.on(event, lambda what: trouble.append(what))
    page.on("console", lambda message: "ERR_FILE_NOT_FOUND" in message.text or trouble.append(message.text))
    page.on("request", lambda request: request.url.startswith("file:") or trouble.append(request.url))

    def open_file(path, address=""):
        page.goto(path.as_uri() + address)
        return page

    page.set_default_timeout(10_000)
    yield open_file
    page.set_viewport_size({"width": 380, "height": 700})
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert not trouble
    page.close()


@pytest.fixture(scope="session")
def topic_run(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("topics"), np.random.default_rng(0)
    groups = [NASTY[:5], NASTY[5:], ["apple", "pear", "plum"]]
    texts = [" ".join([*rng.choice(groups[n % 3], 20), *["the", "of"] * 8]) for n in range(60)]
    with (folder / "in.csv").open("w", newline="") as file:
        rows = zip([*NASTY, *range(51)], texts, [2001, 2002, 2003, 2004] * 15, NASTY[:3] * 20, strict=True)
        csv.writer(file).writerows([["id", "text", "year", "label"], *rows, ["blank", "", "", ""]])
    HLDA(depth=2, sweeps=30, chains=2, tokenized=True, language="none", date_column="year", random_state=0).fit(
        folder / "in.csv", run=folder / "run"
    )
    return folder / "run"
