"""The scorecard's form, in a real browser."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from typer.testing import CliRunner

import recidia as rc
from recidia.api import percent
from recidia.cli import app
from tests.plugins.instruments.test_scorecard import DRINK, answers_of, people

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")
MARKUP = "</script><img src=x onerror=\"document.title='run'\">"


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


def opened(browser, data, folder, model="scorecard", **settings):
    result = rc.Experiment(
        data, models=[model], explainers=[], validation=rc.Validation(folds=2), **settings
    ).run()
    result.save(folder / "card.recidia")
    write_form(folder / "card.recidia", folder / "form.html")
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((folder / "form.html").as_uri())
    return rc.load(folder / "card.recidia"), page, requests


def write_form(model, out):
    assert CliRunner().invoke(app, ["form", str(model), "--out", str(out)]).exit_code == 0


def sheets(page, paper):
    return len(re.findall(rb"/Type /Page\b", page.pdf(format=paper)))


@pytest.mark.filterwarnings("ignore::recidia.RecidiaWarning")
def test_it_gives_what_predict_gives_and_sends_and_stores_nothing(browser, tmp_path):
    X, _, total = people(4000)
    when = np.random.default_rng(1).exponential(90 * np.exp(-0.45 * total))
    data = rc.Dataset(
        X.assign(y=when < 30, weeks=when.clip(max=30)),
        rc.Outcome(event="y", time="weeks", horizons=[10, 20]),
        rc.Features(numeric=["priors", "age", "noise"], nominal=["offence"], ordinal={"drink": DRINK}),
        labels={"priors": MARKUP},
    )
    levels = {"Low": 0, MARKUP: 0.4, "High": 0.7}
    saved, page, requests = opened(browser, data, tmp_path, risk_levels=levels, title=MARKUP)
    new, card = people(50, seed=5)[0], saved.predictor.model.card()
    new.loc[:3, "priors"] = np.nan
    rates = dict(zip(saved.risk_levels.names, saved.risk_levels.rates, strict=True))
    assert page.inner_text("#points") == ""
    for (_, person), expected in zip(new.iterrows(), saved.predict(new).itertuples(), strict=True):
        chosen = [[line.item, f"{line.answer} +{line.points}"] for line in answers_of(card, person)]
        shown = page.evaluate(
            """(chosen) => {
                for (const [item, text] of chosen)
                    [...document.getElementsByName(item)].find((box) => box.parentNode.textContent === text).click();
                return [...document.querySelectorAll(".result output")].map((box) => box.value);
            }""",
            chosen,
        )
        assert shown[:4] == [
            str(expected.points),
            percent(expected.risk_10),
            percent(expected.risk_20),
            expected.risk_level,
        ]
        assert shown[4].startswith(percent(rates[expected.risk_level][0]))
    assert page.title() == MARKUP and page.locator("img").count() == 0
    assert requests == [page.url]
    assert page.evaluate("[localStorage.length, sessionStorage.length, document.cookie]") == [0, 0, ""]
    assert sheets(page, "A4") == sheets(page, "Letter") == 1
    page.click("text=Clear")
    page.wait_for_selector("text=4 left to answer")
    assert page.inner_text("#points") == ""


def test_the_longest_card_prints_on_one_sheet(browser, tmp_path):
    random = np.random.default_rng(0)
    names = [f"A long question about the person's earlier life, number {number}" for number in range(20)]
    X = pd.DataFrame(random.integers(3, size=(8000, 20)), columns=names)
    y = random.random(len(X)) < expit((X - 1) @ np.linspace(0.3, 0.6, 20))
    data = rc.Dataset(X.assign(y=y), rc.Outcome(event="y"), rc.Features(numeric=names))
    _, page, _ = opened(
        browser, data, tmp_path, rc.use("scorecard", max_items=20, max_points=20), risk_levels=5
    )
    assert page.locator(".item").count() == 20
    assert sheets(page, "A4") == sheets(page, "Letter") == 1
