"""Where settings come from, which source wins, and what a mistake in one says."""

import itertools

import pytest

SOURCES = ["flag", "environment", "redzone.toml", "pyproject.toml"]


@pytest.fixture
def setting(tmp_path):
    """Set `key` in one source. Returns what the run must be given for it to take effect."""

    def write(source, key, value):
        if source == "flag":
            return {"options": f"--{key} {value}"}
        if source == "environment":
            return {"env": {"REDZONE_OPTIONS": f"--{key}={value}"}}
        table = "[tool.redzone]\n" if source == "pyproject.toml" else ""
        (tmp_path / source).write_text(f"{table}{key} = {value!r}\n")
        return {}

    return write


@pytest.mark.parametrize("source", SOURCES)
def test_every_source_sets_options(source, setting, guard_map):
    assert guard_map(48, **setting(source, "guard-side", "before")).stdout == "<"


@pytest.mark.parametrize("source", SOURCES)
def test_every_source_sets_numbers(source, setting, mistakes, checked):
    assert checked(mistakes, "overrun", **setting(source, "error-exitcode", 9)).status == 9


@pytest.mark.parametrize(("winner", "loser"), list(itertools.combinations(SOURCES, 2)))
def test_flags_beat_the_environment_which_beats_files(winner, loser, setting, guard_map):
    # The winner restores the default, which must not be mistaken for saying nothing.
    given = setting(winner, "guard-side", "after") | setting(loser, "guard-side", "before")
    assert guard_map(48, **given).stdout == ">"


def test_sources_combine(setting, guard_map):
    given = setting("redzone.toml", "guard-side", "before")
    given |= setting("environment", "guard-size", "40:50") | setting("flag", "seed", 1)
    assert guard_map(48, 64, **given).stdout == "<."


def test_pyproject_without_the_table_sets_nothing(guard_map, tmp_path):
    (tmp_path / "pyproject.toml").write_text("[tool.other]\nguard = 'none'\n")
    assert guard_map(48).stdout == ">"


def test_options_reach_children_in_other_directories(mistakes, checked, tmp_path):
    (tmp_path / "redzone.toml").write_text("keep-going = true\n")
    outcome = checked("sh", "-c", 'cd / && "$0" overrun', mistakes)
    assert (outcome.only_finding()["kind"], outcome.stdout) == ("heap-buffer-overflow", "done\n")


def assert_refused(outcome, *named):
    assert (outcome.status, outcome.stdout) == (2, "")
    assert [word for word in named if word not in outcome.stderr] == []
    assert "Traceback" not in outcome.stderr


@pytest.mark.parametrize("source", SOURCES)
def test_misspelt_name_is_answered_with_the_nearest(source, setting, checked):
    outcome = checked("echo", "ran", **setting(source, "gaurd-side", "before"))
    assert_refused(outcome, "gaurd-side", "guard-side")


@pytest.mark.parametrize("source", SOURCES)
def test_misspelt_choice_is_answered_with_the_right_one(source, setting, checked):
    outcome = checked("echo", "ran", **setting(source, "guard-backend", "marker5"))
    assert_refused(outcome, "marker5", "markers")


@pytest.mark.parametrize("source", ["flag", "redzone.toml"])
@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("guard-rate", 101),
        ("guard-rate", "often"),
        ("guard-size", "64:8"),
        ("guard-size", "small"),
        ("align", 3),
        ("align", 0),
        ("memory-limit", "lots"),
        ("seed", "random"),
        ("error-exitcode", 256),
    ],
)
def test_impossible_value_is_refused(key, value, source, setting, checked):
    assert_refused(checked("echo", "ran", **setting(source, key, value)), key)


def test_malformed_file_is_named(checked, tmp_path):
    (tmp_path / "redzone.toml").write_text("guard = \n")
    assert_refused(checked("echo", "ran"), "redzone.toml")


def test_missing_suppression_file_is_named(checked):
    assert_refused(checked("echo", "ran", options="--suppressions absent.supp"), "absent.supp")
