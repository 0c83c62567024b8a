import csv
import os
import shutil

import numpy as np
import pandas
import pytest
from playwright.sync_api import sync_playwright

from helpers import NASTY
from itree_samplers import HLDA, NestedHDP

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    """Chromium, or with ITREE_FIREFOX the Firefox at that path."""
    firefox, chromium = os.environ.get("ITREE_FIREFOX"), shutil.which("chromium")
    if not (firefox or chromium):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        if firefox:
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=firefox)
        else:
            yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a page, which must then log nothing, show no dialog and ask for nothing but files beside it."""
    page, trouble = browser.new_page(), []
    for event in ("pageerror", "dialog"):
        page.on(event, lambda what: trouble.append(what))
    page.on("console", lambda message: "ERR_FILE_NOT_FOUND" in message.text or trouble.append(message.text))
    page.on("request", lambda request: request.url.startswith(("file:", "about:")) or trouble.append(request.url))

    def open_file(path, address=""):
        page.goto("about:blank")  # or a new address in the same file would load nothing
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


SUBJECTS = {
    "sport": "sport goal striker referee league match",
    "travel": "passport visa airport luggage hotel flight",
    "baking": "oven flour butter dough sugar yeast",
    "sky": "comet orbit planet galaxy telescope nebula",
}


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """Sport and travel rise under one parent. Baking is the left's. Document 0 is long, and 1–20 are near-copies."""
    folder, rng, rows = tmp_path_factory.mktemp("study"), np.random.default_rng(0), []
    filler = [f"w{n}x" for n in range(400)]
    for n in range(600):
        year = 2000 + n % 10
        subject = rng.choice(list(SUBJECTS), p=np.array([year - 1999] * 2 + [5, 5]) / (2 * year - 3988))
        text = " ".join([*rng.choice(SUBJECTS[subject].split(), 14), *rng.choice(filler, 14)])
        side = "left" if subject == "baking" and n % 7 else rng.choice(["left", "right"])
        rows.append([f"d{n}", text, year, side, rng.choice(["odd", "even"]), f"note {n}"])
    rows[0][1] = "\n\n".join([f"Goal! The referee, w1x. {SUBJECTS['sport']}"] * 80) + " Finally zebra."
    for n in range(1, 21):
        rows[n][1] = f"{SUBJECTS['sport']} " * 30 + filler[n]
    frame = pandas.DataFrame(rows, columns=["id", "text", "year", "side", "coin", "note"]).set_index("id")
    options = {"date_column": "year", "period": "1y", "group_column": ["side", "coin"], "show_column": "note"}
    options |= {"document_embeddings": "none"}
    model = NestedHDP(
        depth=2, initial_topics=4, chains=1, sweeps=10, language="en", keep_repeats=True, random_state=0, **options
    )
    model.fit(frame, text_column="text")
    leaves = model.topics().drop(model.topics()["parent"].dropna().astype(int).unique())
    ids = {
        name: int(next(key for key in model.find(words).index if key in leaves.index))
        for name, words in SUBJECTS.items()
    }
    parents = [int(key) for key in model.topics().index if key not in leaves.index]
    model.edit(drop=parents).edit(move={ids["travel"]: ids["sport"]}).save(folder / "run")
    return folder / "run", frame, ids
