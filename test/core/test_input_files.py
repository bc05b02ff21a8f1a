import pytest

from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.input_files import MAX_BYTES, MAX_DEPTH, MAX_TEXT, Document
from reflex_supervisor.core.settings import load_settings, parse_assignments

SETTINGS = "# Zoë's\nbackstop: off\nseed: 010\nminutes: 1e1\ndecisions:\n  deadline_s: 2\n"


def load(folder, content):
    path = folder / "settings.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_settings(path)


@pytest.mark.parametrize(
    "content",
    [
        SETTINGS,
        SETTINGS.replace("\n", "\r\n").encode("utf-8-sig"),
        SETTINGS.replace("\n", "\r\n").encode("utf-16"),
        SETTINGS.replace("\n", "\r"),
        SETTINGS.replace("\n", "  \n\n").rstrip(),
        SETTINGS.replace(" ", "\N{NO-BREAK SPACE}"),
        SETTINGS.replace("off", '"off "').replace(": 2", ": '2'"),
        f"---\n{SETTINGS}...\n",
        '{"backstop": "off", "seed": 10, "minutes": 10, "decisions": {"deadline_s": 2}}',
    ],
    ids=["clean", "notepad", "powershell", "cr", "spaces", "pasted", "quoted", "markers", "json"],
)
def test_a_file_means_what_it_says_however_it_was_saved(tmp_path, content):
    settings = load(tmp_path, content)
    assert (settings.backstop, settings.seed, settings.minutes, settings.decisions.deadline_s) == ("off", 10, 10, 2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SETTINGS.encode("cp1252"), "line 1: not UTF-8"),
        (b"seed: 1\x00\x01", "not text"),
        ("\n", "empty"),
        ("decisions:\n\tdeadline_s: 2", "line 2: .*not tabs"),
        ("```yaml\nseed: 1\n```", "line 1: not valid YAML.*```yaml"),
        ("seed: 1\n---\nseed: 2", "line 2: .*single document"),
        ("seed:1", "mapping of `key: value` lines"),
        ("seed: 1\nminutes: 2\nseed: 3", "line 3: 'seed' is given twice"),
        ("seed: 1\ndecisions:\n  deadlin_s: 2", "line 3: decisions.deadlin_s: .*did you mean 'deadline_s'"),
        ("Seed: 1", "did you mean 'seed'"),
        ("minutes:", "minutes: has no value"),
        ("minutes: nan", "minutes: .*finite"),
        ("minutes: .nan", "minutes: .*not '.nan'"),
        ("minutes: 1e999", "minutes: .*finite"),
        ("minutes: 2,5", "minutes: .*not '2,5'"),
        ("minutes: 1:30", "minutes: .*not '1:30'"),
        ("seed: 1\nspeed: fast", "line 2: speed: should be .*not 'fast'"),
        ("backstop: no", "'authority', 'reactive' or 'off'"),
        ("[a]: 1", "plain name"),
    ],
)
def test_a_mistake_is_named_with_its_place(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"settings\.yaml.*{message}"):
        load(tmp_path, content)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    for path in (tmp_path / "absent.yaml", tmp_path):
        with pytest.raises(InputError, match=path.name):
            load_settings(path)


def test_an_assignment_that_is_not_text_is_refused():
    with pytest.raises(InputError, match="--set seed"):
        parse_assignments(["seed=\udce9"])


def test_merge_keys_follow_yaml():
    text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}\nd: {<<: *b}"
    data = Document(text, "test").data
    assert (data["c"], data["d"]) == ({"x": "3", "y": "1", "z": "2"}, data["b"])


def test_tags_build_nothing():
    assert Document("!!python/object/apply:os.getcwd []", "test").data == []


def test_nesting_up_to_the_limit_is_read():
    assert Document("[" * MAX_DEPTH + "]" * MAX_DEPTH, "test").data


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("#" * (MAX_BYTES + 1), "limit of 8 MiB"),
        ("[" * (MAX_DEPTH + 1) + "]" * (MAX_DEPTH + 1), "deeper than the limit of 32"),
        ("[" * 1_000_000, "deeper than the limit of 32"),
        ("&self [*self]", "deeper than the limit of 32"),
        ("seed: " + "1" * (MAX_TEXT + 1), "limit of 10,000 characters"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)), "aliases included"),
    ],
    ids=["size", "depth", "unclosed", "cycle", "value", "aliases"],
)
def test_limits_are_stated(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, content)
