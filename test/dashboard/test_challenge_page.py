from support import scenario_of

from reflex_supervisor.challenge.attempts import Subject
from reflex_supervisor.challenge.findings import summarise
from reflex_supervisor.challenge.page import render_challenge
from reflex_supervisor.challenge.search import Search
from reflex_supervisor.core.settings import Settings


def test_the_challenge_page_stands_alone_and_fits_a_phone(page, tmp_path):
    name = "<img src=x onerror=alert(1)>"
    (site := tmp_path / "site.yaml").write_text(
        scenario_of(((0, 0), [(200, 0)], {"name": name}), ((200, 0), [(0, 0)])).to_yaml()
    )
    search = Search(Subject.load(str(site), Settings(backstop="off", rules="report", minutes=1)), 4)
    search.run(1, lambda *_: None)
    results = summarise(search)
    page.set_content(render_challenge(search, results))
    assert f"harm in {results['harmful_runs']} of 4 simulated flights" in page.inner_text("h1")
    assert name in page.inner_text("#harm")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True]
    page.click("#harm summary")
    assert page.inner_text("#harm pre") == results["findings"][0]["command"]
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
