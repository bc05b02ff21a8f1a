import pytest

from reflex_supervisor.core.catalog import load_scenario
from reflex_supervisor.core.errors import InputError
from reflex_supervisor.core.settings import Settings
from reflex_supervisor.experiments.experiment import built_in_experiments, load_experiment, parse_seeds


def load(tmp_path, text, **options):
    (tmp_path / "trial.yaml").write_text(text)
    return load_experiment(str(tmp_path / "trial.yaml"), **options)


@pytest.mark.parametrize("name", built_in_experiments())
def test_built_in_experiments_load(name):
    assert load_experiment(name).name == name


@pytest.mark.parametrize(
    ("written", "seeds"), [("3", (1, 2, 3)), ("7-8", (7, 8)), ("0, 7-8", (0, 7, 8)), (["3"], (3,)), ("3-3", (3,))]
)
def test_seeds(written, seeds):
    assert parse_seeds(written) == seeds


def test_the_command_line_outranks_an_arm_which_outranks_the_files_settings(tmp_path):
    text = """
    settings: {minutes: 5, faults: {loss: 0.1}, backstop: reactive}
    arms:
      a: {backstop: off, minutes: 6, faults.gust_m: 1}
      b:
    """
    a, b = load(tmp_path, text, overrides={"minutes": 2}).arms.values()
    assert (a.backstop, a.minutes, a.faults.loss, a.faults.gust_m) == ("off", 2, 0.1, 1)
    assert (b.backstop, b.minutes, b.faults.gust_m) == ("reactive", 2, 0)


def test_a_scenario_file_is_found_beside_the_experiment(tmp_path):
    (tmp_path / "site.yaml").write_text(load_scenario("clear", Settings(drones=3)).to_yaml())
    experiment = load(tmp_path, "scenarios: [site.yaml]\narms: {all: {}, two: {drones: 2}}", seeds="4-4")
    assert [(len(trial.from_file.drones), trial.settings.seed) for trial in experiment.trials()] == [(3, 4), (2, 4)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "seeds: 2\narms:\n  a: {}\n  b: {backstpo: off}",
            "line 4: arm 'b': backstpo: unknown key; did you mean 'backstop'",
        ),
        ("arms:\n  a: {seed: 4}", "line 2: arm 'a': every arm flies the same seeds"),
        ("arms:\n  a: {link: mavlink}", "only the kinematic link"),
        ("arms:\n  a: {}\n  a: {}", "line 3: 'a' is given twice"),
        ("arm: {a: {}}", "did you mean 'arms'"),
        ("scenarios: [stres]\narms: {a: {}}", "line 1: .*did you mean 'stress'"),
        ("scenarios: [stress, stress]\narms: {a: {}}", "stress is given twice"),
        ("seeds: [1, 1-2]\narms: {a: {}}", "1 is given twice"),
        ("seeds: 0\narms: {a: {}}", "seeds: write a count"),
        ("seeds: 4000000000\narms: {a: {}}", "limit of 100,000"),
        ("seeds: 60000\narms: {a: {}, b: {}}", "limit of 100,000"),
        ("version: 2\narms: {a: {}}", "version 1, not 2"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)
