import logging
import os
import pty
import subprocess
import sys

import pytest

from picket_tfx import cli
from picket_tfx.core import progress
from picket_tfx.core.errors import InputError
from tests.tables import people


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people(40).to_csv("people.csv", index=False)
    people(4).to_csv("short.csv", index=False)
    people(0).to_csv("empty.csv", index=False)
    people(40)[["age"]].to_csv("ages.csv", index=False)


def python(code, **streams):
    return subprocess.run([sys.executable, "-c", code], text=True, **(streams or {"capture_output": True}))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.csv", "no such file or folder: absent.csv"),
        ("empty.csv", "has no rows"),
        ("short.csv", "at least 10 readable rows are needed; short.csv has 4"),
        ("ages.csv --label age", "no usable column"),
        ("people.csv --label salry", "--label 'salry' is not a column of the table; did you mean 'salary'?"),
        ("people.csv --key id", "the columns are education, years"),
        ("people.csv --key age --label AGE", "'age' cannot be both the label and the key"),
        ("people.csv --kind age=integer", "'integer'"),
        ("people.csv --share 7", "7"),
        ("people.csv --max-removed -1", "-1"),
        ("people.csv --seed -1", "--seed"),
        ("\x1b[2J.csv", "\\x1b[2J.csv"),
    ],
)
def test_bad_input_is_one_line_and_status_2(capfd, arguments, cause):
    assert cli.main(["audit", *arguments.split(), "--output", "out"]) == 2
    out, err = capfd.readouterr()
    assert cause in err
    assert err.count("\n") == 1
    assert not out
    assert not os.path.exists("out")


def test_a_usage_error_is_one_line(capfd):
    with pytest.raises(SystemExit, match="2"):
        cli.main(["audit", "people.csv", "--output", "out", "--kind", "age"])
    assert capfd.readouterr().err == (
        "picket: error: argument --kind: expected NAME=KIND, got 'age' (see picket audit --help)\n"
    )


@pytest.mark.parametrize(
    ("arguments", "heavy"),
    [("--help", "numpy"), ("audit", "numpy"), ("audit people.csv --label x --output out", "tensorflow")],
)
def test_help_and_bad_input_wait_for_no_heavy_import(arguments, heavy):
    code = f"""
import sys, picket_tfx.cli
try:
    picket_tfx.cli.main({arguments.split()})
finally:
    print({heavy!r} in sys.modules)"""
    assert python(code).stdout.endswith("False\n")


def noisy(arguments):
    os.write(2, b"C++ noise\n")
    for done in range(100):
        progress.report("Training", done, 100)
    logging.getLogger("picket_tfx.model").info("a detail")
    logging.getLogger("picket_tfx.model").warning("odd \x1b[31m cell")
    return 1


def test_noise_is_hidden_unless_verbose_and_progress_is_a_few_plain_lines(capfd, monkeypatch):
    monkeypatch.setattr(cli.audit, "run", noisy)
    assert cli.main(["audit", "t", "--output", "out"]) == 1
    assert capfd.readouterr().err == "Training: 0 of 100\npicket: warning: odd \\x1b[31m cell\n"
    cli.main(["audit", "t", "--output", "out", "--verbose"])
    err = capfd.readouterr().err
    assert "C++ noise" in err
    assert "a detail" in err


def test_a_crash_shows_its_traceback_and_has_a_status_of_its_own():
    crash = "from picket_tfx import cli; cli.audit.run = lambda _: 1 / 0"
    done = python(f"{crash}; raise SystemExit(cli.main('audit t --output o'.split()))")
    assert done.returncode == 3
    assert "Traceback" in done.stderr
    assert "ZeroDivisionError" in done.stderr


def test_a_terminal_gets_a_bar(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = pty.openpty()
    code = """
from picket_tfx import cli
from picket_tfx.core import progress
cli.audit.run = lambda _: progress.report("Training [bold]", 50, 100)
cli.main("audit t --output o".split())"""
    python(code, stderr=terminal)
    shown = os.read(screen, 100_000).decode()
    os.close(screen), os.close(terminal)
    assert "Training [bold]" in shown
    assert "50%" in shown


def test_a_command_that_needs_tfx_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "tfx", None)
    with pytest.raises(InputError, match=r"`make setup` and then `\.venv-tfx/bin/picket run`"):
        cli.options.require_tfx("run")
