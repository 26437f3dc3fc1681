"""`.ci/run` passes only if every test ran, or if it says last which could not.

The scripts run for real, in a copy of the tree where each program that they call is a stand-in.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CLUSTER_TOOL = "shared/tools/cluster"
CLUSTER_TESTS = "repo/e2e/support/cluster/run"


def stand_in(path, script=""):
    """Writes a program that prints how it was called, and then runs `script`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'#!/bin/sh\necho "{path.name} $*" >&2\n{script}\n')
    path.chmod(0o755)


@pytest.fixture
def machine(tmp_path):
    """A folder with the repository and the cluster tool, where everything succeeds."""
    shutil.copytree(ROOT / ".ci", tmp_path / "repo/.ci")
    programs = ["bin/make", "bin/git", "bin/promtool", "bin/ip", "bin/npm", "bin/chromium", "bin/apt-get"]
    for program in (*programs, "repo/.venv/bin/pytest", "repo/.venv/bin/python", "repo/.ci/node-lacks"):
        stand_in(tmp_path / program)
    stand_in(tmp_path / CLUSTER_TOOL, 'if [ "$1" = exec ]; then shift; "$@"; fi')
    stand_in(tmp_path / CLUSTER_TESTS, 'echo "CI=$CI, from $E2E_PREVIOUS_IMAGE to $E2E_IMAGE"')
    return tmp_path


def run_ci(machine):
    """Returns the exit status, and the lines of both output streams in order."""
    env = {"PATH": f"{machine / 'bin'}:{os.environ['PATH']}", "TMPDIR": str(machine)}
    done = subprocess.run(
        machine / "repo/.ci/run", env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    return done.returncode, done.stdout.splitlines()


def test_a_machine_that_lacks_nothing_builds_both_images_and_runs_the_cluster_tests(machine):
    status, lines = run_ci(machine)
    assert status == 0, lines
    built = [line.split()[2] for line in lines if line.startswith("cluster build")]
    assert "CI=true, from {} to {}".format(*built) in lines
    assert lines[-1] == "cluster down"


@pytest.mark.parametrize("command", ["up", "build", "exec"])
def test_a_node_that_fails_on_such_a_machine_fails_the_run_and_is_stopped(machine, command):
    stand_in(machine / CLUSTER_TOOL, f'[ "$1" != {command} ]')
    status, lines = run_ci(machine)
    assert status == 1
    assert lines[-1] == "cluster down"


def test_a_machine_that_lacks_something_skips_the_cluster_tests_and_names_it_last(machine):
    stand_in(machine / "repo/.ci/node-lacks", "echo root; echo cgroup v1")
    status, lines = run_ci(machine)
    assert status == 0, lines
    assert lines[-1] == "THE CLUSTER TESTS DID NOT RUN. This machine lacks: root, cgroup v1."
    assert [line for line in lines if line.startswith("make")] == ["make test lint", "make e2e-offline"]
    assert not [line for line in lines if line.startswith("cluster")]


def test_every_folder_of_end_to_end_tests_is_run():
    commands = "".join((ROOT / name).read_text() for name in (".ci/run", "Makefile"))
    commands += (ROOT / "e2e/support/cluster/run").read_text()
    named = re.findall(r"e2e/\w+", " ".join(re.findall(r"bin\)?/pytest (.*)", commands, re.IGNORECASE)))
    assert set(named) == {str(test.parent.relative_to(ROOT)) for test in ROOT.glob("e2e/**/test_*.py")}


@pytest.mark.parametrize(
    ("change", "lacks"),
    [
        ("true", ""),
        ("chmod -x cluster", ""),
        ("rm cluster", "the cluster tool (cluster)"),
        ("echo ID=fedora >etc/os-release", "Debian"),
        ("echo 1000 >uid", "root"),
        ("rmdir sys/fs/cgroup/memory", "cgroup v1"),
        ("rm bin/micromamba", "micromamba"),
    ],
)
def test_each_thing_that_a_node_needs_is_named_only_when_it_is_missing(tmp_path, change, lacks):
    stand_in(tmp_path / "cluster")
    stand_in(tmp_path / "bin/micromamba")
    stand_in(tmp_path / "bin/id", 'read -r uid <uid; echo "$uid"')
    for program in ("bash", "grep"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    complete = "mkdir -p etc sys/fs/cgroup/memory && echo ID=debian >etc/os-release && echo 0 >uid"
    subprocess.run(f"{complete} && {change}", shell=True, cwd=tmp_path, check=True)

    command = [ROOT / ".ci/node-lacks", "cluster", tmp_path]
    printed = subprocess.check_output(command, cwd=tmp_path, env={"PATH": str(tmp_path / "bin")}, text=True)

    assert printed.strip() == lacks
