"""The gate's checks and verdict, as stored in `gate.json`."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

from evenhand.utils.atomic import write_json

Outcome = Literal["passed", "undecided", "refused", "skipped"]


@dataclass(frozen=True)
class Check:
    """One check's outcome, with a sentence that explains it."""

    name: str
    outcome: Outcome
    detail: str


@dataclass(frozen=True)
class Verdict:
    """The gate's checks, and the options that decide whether they block a push."""

    checks: tuple[Check, ...]
    advisory: bool  # True on the sample data, where no outcome blocks the push.
    allow_undecided: bool
    pushed: str | None = None  # The pushed version's directory.

    @property
    def outcome(self) -> Outcome:
        """The most severe outcome of the checks."""
        outcomes = {check.outcome for check in self.checks}
        outcomes_by_severity: tuple[Outcome, ...] = ("refused", "undecided")
        return next((each for each in outcomes_by_severity if each in outcomes), "passed")

    @property
    def may_push(self) -> bool:
        """Whether the outcome and the options allow a push."""
        overridden = self.outcome == "undecided" and self.allow_undecided
        return self.outcome == "passed" or overridden or self.advisory

    @property
    def reason(self) -> str:
        """The details of the checks that determine the outcome."""
        return " ".join(check.detail for check in self.checks if check.outcome == self.outcome)

    def replace_check(self, check: Check) -> Verdict:
        """Return a copy in which `check` replaces the check of the same name."""
        checks = tuple(check if each.name == check.name else each for each in self.checks)
        return replace(self, checks=checks)

    def write(self, path: Path) -> None:
        """Write the verdict, with its outcome and reason, to `path`."""
        summary = {"outcome": self.outcome, "reason": self.reason}
        write_json(path, summary | asdict(self))

    @classmethod
    def read(cls, path: Path) -> Verdict:
        """Read a verdict from `path`."""
        stored = json.loads(path.read_text())
        checks = tuple(Check(**check) for check in stored["checks"])
        return cls(checks, stored["advisory"], stored["allow_undecided"], stored["pushed"])
