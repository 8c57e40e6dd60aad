"""The site, in a real Chromium."""

import csv
import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import hicore_bench
from hicore_bench.cli.main import main
from hicore_bench.tasks.catalogue import TASKS
from tests.support import Forgetful

HOSTILE = "=<img src=x onerror=alert(1)>$\\input{x}_&"
PAGES = ["index.html", "tasks.html", "rules.html", "entries/hostile/index.html"]


@pytest.fixture(scope="module")
def site(official_runs, tmp_path_factory):
    home = tmp_path_factory.mktemp("site")
    entries = ["--entries", str(shutil.copytree(official_runs / "entries", home / "entries"))]
    hicore_bench.run(Forgetful, sequence="hetero-l1", settings={"skill": 0.4}, out=home / "run", jobs=1, quiet=True)
    texts = ["--title", HOSTILE, "--authors", HOSTILE, "--description", HOSTILE, "--url", 'https://example.org/"><b>']
    assert main(["submit", str(home / "run"), "--name", "hostile", *texts, *entries]) == 0
    assert main(["submit", str(official_runs / "solver"), *entries]) == 0
    assert main(["site", "--out", str(home / "site"), *entries]) == 0
    return home / "site"


@pytest.fixture(scope="module")
def browser():
    names = [os.environ.get("HICORE_BROWSER", "chromium"), "chromium-browser", "google-chrome"]
    program = next(filter(None, map(shutil.which, names)), None)
    if not program and not os.environ.get("CI"):
        pytest.skip("needs Chromium on the PATH, or its path in HICORE_BROWSER")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def phone(browser, site):
    """A narrow page, which must load only the site's files and meet no error."""
    page, faults = browser.new_page(viewport={"width": 360, "height": 740}, offline=True), []
    page.on("request", lambda request: request.url.startswith((site.as_uri(), "data:")) or faults.append(request.url))
    for event in ("pageerror", "requestfailed", "dialog", "console"):
        page.on(event, lambda fault: faults.append(fault))
    yield page
    page.close()
    assert not faults


@pytest.mark.parametrize("name", PAGES)
def test_a_page_fits_a_phone_and_its_links_and_pictures_are_there(phone, site, name):
    phone.goto((site / name).as_uri())
    assert phone.evaluate("document.documentElement.scrollWidth") <= 360
    assert phone.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    for link in phone.evaluate("[...document.links].map(link => link.href)"):
        if link.startswith("file:"):
            assert (site / link.partition("#")[0].removeprefix(f"{site.as_uri()}/")).is_file()


def test_headers_sort_the_table(phone, site):
    phone.goto((site / "index.html").as_uri())
    table, best_first = phone.locator("#hetero-l1-sparse"), ["tests.support:Forgetful", HOSTILE]
    assert table.locator("a").all_inner_texts() == best_first
    for header, expected in [("A_N", best_first[::-1]), ("A_N", best_first), ("agent", best_first[::-1])]:
        table.get_by_text(header, exact=True).click()
        assert table.locator("a").all_inner_texts() == expected
    assert phone.locator("#hetero-l1-sparse-apart a").all_inner_texts() == ["solver"]


def test_authors_text_stays_text(phone, site):
    phone.goto((site / "index.html").as_uri())
    phone.get_by_role("link", name=HOSTILE).click()
    assert phone.locator("h1").inner_text() == HOSTILE
    assert "has_key(<b>blue</b>)" in phone.locator("main").inner_text()
    assert phone.locator("img").count() == 2
    assert phone.locator("#command").inner_text().endswith("--set skill=0.4")
    with (site / "tables/hetero-l1-sparse.csv").open(encoding="utf-8") as file:
        assert list(csv.DictReader(file))[1]["agent"] == f"'{HOSTILE}"
    assert r"\$\textbackslash{}input\{x\}\_\& & " in (site / "tables/hetero-l1-sparse.tex").read_text("utf-8")


def test_every_task_is_animated(phone, site):
    phone.goto((site / "tasks.html").as_uri())
    assert phone.locator("img[src$='.gif']").count() == len(TASKS)


def test_another_folder_is_not_written_over_and_a_bad_entry_stops_the_site(entry, capsys):
    Path("thesis/tables").mkdir(parents=True)
    assert main(["site", "--out", "thesis"]) == 2
    assert Path("thesis/tables").exists()
    (entry / "results.json").write_text("{}")
    assert main(["site", "--out", "site"]) == 2
    assert "results.json is damaged" in capsys.readouterr().err
    assert not Path("site").exists()
