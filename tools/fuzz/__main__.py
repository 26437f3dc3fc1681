"""Fuzzes each target in a process of its own.

Inputs that crash or hang are saved under .e2e/fuzz/TARGET/. `--again` runs those alone.
"""

import argparse
import random
import subprocess
import sys
import traceback
from contextlib import nullcontext, suppress
from pathlib import Path

import atheris

parser = argparse.ArgumentParser(prog="python -m tools.fuzz", description=__doc__)
parser.add_argument("targets", nargs="*")
parser.add_argument("--seconds", type=int, default=300)
parser.add_argument("--again", action="store_true")
parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
args = parser.parse_args()

with atheris.instrument_imports(include=["turnout_gateway"]) if args.worker else nullcontext():
    from tests.faults.samples import damaged
    from tools.fuzz.targets import TARGETS
    from turnout_gateway.conversation.errors import TurnoutError

ROOT = Path(".e2e/fuzz")


def fuzz(name):
    """Fuzzes one target. It goes on past a crash, and keeps one input for each place that crashed."""
    target, corpus = TARGETS[name], ROOT / name / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    seeds = target.seeds()
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)

    def run(data):
        try:
            with suppress(TurnoutError):
                target.run(data)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            (corpus.parent / f"crash-{type(error).__name__}-{place.name}-{place.lineno}").write_bytes(data)

    def mutate(data, max_size, seed):
        chance = random.Random(seed)
        if target.structured and chance.random() < 0.8:
            with suppress(ValueError, RecursionError):
                return damaged(data, chance)[:max_size]
            return chance.choice(seeds)[:max_size]
        return atheris.Mutate(data, max_size)

    flags = [f"-max_total_time={args.seconds}", "-timeout=20", "-max_len=16384", "-len_control=100"]
    flags += [f"-artifact_prefix={corpus.parent}/crash-"]
    atheris.Setup([name, str(corpus), *flags], run, custom_mutator=mutate)
    atheris.Fuzz()


def again(name):
    for file in sorted((ROOT / name).glob("crash-*")):
        try:
            with suppress(TurnoutError):
                TARGETS[name].run(file.read_bytes())
            file.unlink()
        except Exception:
            print(file, traceback.format_exc(limit=-3), sep="\n")


def supervise(name):
    command = [sys.executable, "-m", "tools.fuzz", "--worker", f"--seconds={args.seconds}", name]
    worker = subprocess.run(command, capture_output=True, text=True, errors="replace")
    print(
        f"{name}: {worker.stderr[-2000:] if worker.returncode else worker.stderr.splitlines()[-1]}",
        flush=True,
    )
    return worker.returncode


failed = False
for name in args.targets or TARGETS:
    failed |= bool((fuzz if args.worker else again if args.again else supervise)(name))
    for crash in (ROOT / name).glob("crash-*"):
        failed = True
        print(f"  {crash}", flush=True)
sys.exit(failed)
