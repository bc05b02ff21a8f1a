"""The pages of `report` and `compare`, in a browser."""

from reflex_supervisor.cli.compare import compare
from reflex_supervisor.cli.report import report


def assert_fits_a_phone_and_draws(page, plots):
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * plots
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_a_report_shows_harm_in_order_and_when_each_rule_acted(page, crashing_run, tmp_path):
    report(crashing_run, tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    times = page.locator("summary time").all_inner_texts()
    assert len(times) > 1
    assert times == sorted(times)
    acts = page.locator("section", has_text="When each rule acted").locator("details", has_text="RESERVE_LAND")
    acts.locator("summary").click()
    assert acts.get_by_text("(between answers)").first.is_visible()
    assert_fits_a_phone_and_draws(page, plots=5)


def test_a_comparison_has_its_tables_and_plots(page, crashing_run, tmp_path):
    compare(crashing_run, crashing_run, tmp_path / "compare.html")
    page.goto((tmp_path / "compare.html").as_uri())
    assert page.locator("tr", has_text="Leg time").locator("td").nth(3).inner_text() == "+0.0%"
    assert_fits_a_phone_and_draws(page, plots=6)
