import re
from collections import Counter
from pathlib import Path

from reflex_supervisor.core.links import LINKS
from reflex_supervisor.core.questions import Wording
from reflex_supervisor.core.vocabulary import Action
from reflex_supervisor.supervisor.actions import ACTIONS

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "reflex_supervisor"
SOURCES = {str(path.relative_to(PACKAGE)): path.read_text() for path in PACKAGE.rglob("*.py")}


def test_no_two_public_classes_share_a_name():
    names = Counter(name for text in SOURCES.values() for name in re.findall(r"^class ([A-Z]\w*)", text, re.M))
    assert [name for name, count in names.items() if count > 1] == []


def test_only_the_simulators_launcher_tells_links_apart_by_name():
    compared = re.compile(rf"""link\W* (==|!=|in|not in) \(?["']({"|".join(LINKS)})""")
    assert [name for name, text in SOURCES.items() if compared.search(text)] == ["vehicles/px4/sitl.py"]


def test_every_action_is_defined_and_every_question_documented():
    by_their_offers = "".join(text for name, text in SOURCES.items() if name.startswith("supervisor/choices/"))
    assert [action for action in set(Action) - set(ACTIONS) if action.rstrip("0123456789") not in by_their_offers] == []
    assert [name for name in Wording().all_forecasts() if name not in (ROOT / "docs/supervisor.md").read_text()] == []


def test_the_guides_name_every_package_and_only_files_that_exist():
    text = "".join((ROOT / "docs" / page).read_text() for page in ("contributing.md", "design.md"))
    packages = [name.removesuffix("__init__.py") for name in SOURCES if name.endswith("/__init__.py")]
    assert [package for package in packages if f"`{package}`" not in text] == []
    files = re.findall(r"`(\w+/[\w/]+\.py)`", text)
    assert [name for name in files if name not in SOURCES and not (ROOT / name).exists()] == []
