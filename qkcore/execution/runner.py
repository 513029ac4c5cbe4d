"""Plans and runs requests on one backend, within one account."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from qkcore.execution import estimate
from qkcore.execution.accounts import Account
from qkcore.execution.estimate import Estimate
from qkcore.execution.memory import check_fits
from qkcore.execution.plan import Plan, memory_needed
from qkcore.execution.progress import progress_bar
from qkcore.execution.rows import Request
from qkcore.execution.settings import Settings
from qkcore.execution.task import make_tasks


@dataclass
class Runner:
    settings: Settings
    account: Account
    ran: Plan | None = None
    """The total of what it has run, under the last route, since calibrations come first."""
    estimates: tuple[Estimate, ...] = ()
    """Everything that it has returned."""
    started: float = field(default_factory=time.time)

    def plan(self, requests: Sequence[Request]) -> Plan:
        return self.account.plan(make_tasks(self.settings, list(dict.fromkeys(requests))))

    def run(self, wanted: Sequence[Request]) -> list[Estimate]:
        account, requests = self.account, list(dict.fromkeys(wanted))
        with progress_bar(self.settings.name, len(requests), self.settings.progress) as advance:
            tasks = make_tasks(self.settings, requests, advance)
            check_fits(memory_needed(tasks), "This job", "Use fewer rows, or lower memory.")
            if account.ledger and account.keeps_outcomes:
                try:
                    plan, batches = account.buy(tasks)
                except KeyboardInterrupt as interrupt:
                    if tasks[0].route.method == "submit":
                        interrupt.add_note(
                            "Submitted jobs go on, and are billed. Run again to fetch them, or stop them "
                            f"with: qkcore jobs --ledger {account.ledger.path} --cancel all"
                        )
                    raise
                found = [
                    estimate.from_ledger(t, account.ledger, b) for t, b in zip(tasks, batches, strict=True)
                ]
            else:
                plan, found = account.reserve(tasks), [estimate.afresh(task) for task in tasks]
        self.ran = plan if self.ran is None else replace(self.ran + plan, route=plan.route)
        self.estimates += tuple(found)
        return [found[requests.index(request)] for request in wanted]
