"""The report and the try-it page, in a real browser."""

import pytest
from selenium.webdriver.common.by import By

from helpers import make_toy_examples, run_cli, wait_until, write_rows

pytestmark = pytest.mark.slow

MARKUP = (
    "<img src=x onerror=document.title='ran'></blockquote><script>document.title='ran'</script>"
)


@pytest.fixture(scope="module")
def report_path(tmp_path_factory):
    directory, harmful = tmp_path_factory.mktemp("report"), "$<b>bad</b>^$"
    rows = [
        [f"{MARKUP} {text} {'x' * 300}", harmful if class_index != (index % 11 == 0) else "ok"]
        for index, (text, class_index) in enumerate(make_toy_examples(200))
    ]
    data = write_rows(directory / "q.csv", [["text", "label"], *rows])
    arguments = ["--task", "custom", "--data", data, "--benign", "ok", "--model", "bow"]
    assert run_cli(*arguments, "--out", directory / "run") == 3
    return directory / "run/report.html"


@pytest.mark.parametrize("width", [1280, 375])
def test_report_fits_viewport_loads_no_resources_and_escapes_examples(browser, report_path, width):
    screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    browser.get(report_path.as_uri())
    assert "failed the gate" in browser.find_element(By.TAG_NAME, "h1").text
    plots = browser.find_elements(By.TAG_NAME, "img")
    assert len(plots) == 8
    assert all(plot.get_property("naturalWidth") for plot in plots)
    assert "onerror" not in browser.find_element(By.TAG_NAME, "body").text
    note = browser.find_element(By.CSS_SELECTOR, "#examples summary")
    assert "Content note" in note.text
    note.click()
    assert MARKUP in browser.find_element(By.TAG_NAME, "blockquote").text
    assert browser.title != "ran"
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.get_log("browser") == []


def test_try_it_page_scores_text(browser, toy_server):
    browser.get(toy_server.partition("/v1")[0])
    browser.find_element(By.ID, "text").send_keys("river river")
    browser.find_element(By.TAG_NAME, "button").click()
    wait_until(lambda: browser.find_element(By.ID, "result").text)
    assert browser.find_element(By.ID, "result").text == "ideological-inequality"
    assert len(browser.find_elements(By.TAG_NAME, "meter")) == 6
    assert browser.get_log("browser") == []
