"""The result of a replay, in the form that `--json` prints."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct, field

from turnout_api.stage_route import StageRouteSpec
from turnout_gateway.analysis.offline_route import OfflineRoute
from turnout_gateway.analysis.replay.logs import read_runs
from turnout_gateway.analysis.replay.runs import Run
from turnout_gateway.analysis.replay.simulate import Replay, switches
from turnout_gateway.analysis.saved import Unreadable
from turnout_gateway.routing.stage.cascade import TierChoice

CAVEAT = "This estimate predicts cost, not quality: another model would not have taken the same turns."
# The settings that a sweep tries. The score takes few values, and these fall between the most common.
_THRESHOLDS = (0.3, 0.5, 0.7, 0.9)
_HOLDS = (0, 2, 4)


class Totals(Struct):
    """The counts and costs of one or more runs. Costs are in USD, and null if a backend has no price."""

    turns: int = 0
    capable_turns: int = 0
    switches: int = 0
    cost: float | None = 0.0
    all_capable_cost: float | None = 0.0
    all_efficient_cost: float | None = 0.0

    def add(self, more: "Totals") -> None:
        for name in self.__struct_fields__:
            mine, theirs = getattr(self, name), getattr(more, name)
            setattr(self, name, None if mine is None or theirs is None else mine + theirs)


class RunReport(Struct):
    name: str
    file: str
    totals: Totals
    timeline: list[TierChoice]


class Setting(Struct):
    """One combination of settings in a sweep, and the totals that it would have given."""

    confidence_threshold: float
    capable_hold_turns: int
    totals: Totals = field(default_factory=Totals)


class Skipped(Struct):
    """A log, or a part of one, that could not be read."""

    file: str
    line: int | None
    cause: str


class Report(Struct):
    route: str
    caveat: str = CAVEAT
    totals: Totals = field(default_factory=Totals)
    measured_turns: int = 0
    """How many turns have token counts in the log. The rest are estimated from their text."""
    runs: list[RunReport] = field(default_factory=list)
    sweep: list[Setting] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    other_files: int = 0
    """How many files in the given folders hold no conversation."""

    def reasons(self) -> Counter[tuple[str, str, str]]:
        """Count the turns by tier, decision source and reason."""
        return Counter((each.tier, each.source, each.reason) for run in self.runs for each in run.timeline)

    def add_file(self, file: Path, route: OfflineRoute, *, named: bool) -> None:
        """Replay a file's runs and add them.

        A file with none is listed as skipped only if the user `named` it.
        """
        before = len(self.runs) + len(self.skipped)
        for run in read_runs(file):
            try:
                if isinstance(run, Unreadable):
                    raise run
                self._add_run(run, file, route)
            except Unreadable as error:
                self.skipped.append(Skipped(str(file), error.line, error.cause))
        if before == len(self.runs) + len(self.skipped):
            if named:
                self.skipped.append(Skipped(str(file), None, "holds no turn of a conversation"))
            else:
                self.other_files += 1

    def _add_run(self, run: Run, file: Path, route: OfflineRoute) -> None:
        replay = Replay(run, file, route)
        if not replay.turns:
            return
        decisions = replay.decide(route.spec)
        totals = totals_of(replay, decisions)
        self.runs.append(RunReport(run.name, str(file), totals, decisions))
        self.totals.add(totals)
        self.measured_turns += sum(turn.measured for turn in replay.turns)
        for setting in self.sweep:
            changes = {
                name: getattr(setting, name) for name in ("confidence_threshold", "capable_hold_turns")
            }
            setting.totals.add(totals_of(replay, replay.decide(route.spec.model_copy(update=changes))))


def settings_around(spec: StageRouteSpec) -> list[Setting]:
    """List the combinations that a sweep tries, the route's own among them."""
    return [
        Setting(threshold, hold)
        for threshold in sorted({*_THRESHOLDS, spec.confidence_threshold})
        for hold in sorted({*_HOLDS, spec.capable_hold_turns})
    ]


def totals_of(replay: Replay, decisions: Sequence[TierChoice]) -> Totals:
    tiers = [decision.tier for decision in decisions]
    return Totals(
        turns=len(tiers),
        capable_turns=tiers.count("capable"),
        switches=switches(decisions),
        cost=replay.cost(tiers),
        all_capable_cost=replay.cost(["capable"] * len(tiers)),
        all_efficient_cost=replay.cost(["efficient"] * len(tiers)),
    )
