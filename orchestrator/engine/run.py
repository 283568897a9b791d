"""`Run`, which holds the parts of a run that is under way, and its live progress."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import anyio

from evaluators.environment.environment import Environment
from evaluators.task import Task
from orchestrator.agents import Agent
from orchestrator.config.roles import RoleConfig
from orchestrator.config.run import BudgetConfig, RunConfig
from orchestrator.engine.control import Control
from orchestrator.engine.long_jobs import LongJobs
from orchestrator.engine.scorer import Scorer
from orchestrator.engine.scratch import require_disk_space
from orchestrator.gateway import Gateway, Outage, Upstream
from orchestrator.search.contexts.builder import ContextBuilder, ContextLimits
from orchestrator.search.objective import Objective
from orchestrator.store.run_store import RunStore


@dataclass
class Activity:
    """What one Worker is doing, for the display."""

    direction: str = ""
    doing: str = "resting"
    last: str = ""  # the previous trial's outcome and score


@dataclass
class LiveProgress:
    """A live run's counters. The display shows them, and the stop rules read trials and time."""

    run: str = ""
    doing: str = "starting"
    metric: str = ""
    budget: BudgetConfig = field(default_factory=BudgetConfig)
    epoch: int = 0
    trials: int = 0
    seed_score: float | None = None
    best_score: float | None = None
    workers: dict[int, Activity] = field(default_factory=dict)
    tokens: Callable[[], int] = lambda: 0
    usd: Callable[[], float] = lambda: 0.0
    earlier_seconds: float = 0.0
    running_since: float | None = None
    outage: Outage | None = None
    jobs: LongJobs = field(default_factory=LongJobs)

    @property
    def seconds(self) -> float:
        """The time for which the run has been active, over all its starts."""
        since = self.running_since
        return self.earlier_seconds + (0 if since is None else time.monotonic() - since)


@dataclass
class AgentSlot:
    """The agent and the model that fill one role: the Advisor, or one Worker."""

    config: RoleConfig
    agent: Agent
    upstream: Upstream | None
    limits: ContextLimits  # shrinks if the model turns out to hold less


@dataclass
class Run:
    """A live run's settings and services, which the engine's functions take as `run`."""

    config: RunConfig
    task: Task
    objective: Objective
    contexts: ContextBuilder
    environment: Environment
    store: RunStore
    gateway: Gateway
    scorer: Scorer
    control: Control
    progress: LiveProgress
    advisor: AgentSlot | None
    workers: dict[int, AgentSlot]
    stall_forgiven_until: int  # an epoch; resuming a stalled run gives it another chance
    trials_running: int = 0
    server_warnings: set[str] = field(default_factory=set)  # those recorded since this start
    # Held while the best and the lanes are compared and changed.
    acceptance_lock: anyio.Lock = field(default_factory=anyio.Lock)
    tuning_lock: anyio.Lock = field(default_factory=anyio.Lock)
    unassigned_lock: anyio.Lock = field(default_factory=anyio.Lock)
    profile_lock: anyio.Lock = field(default_factory=anyio.Lock)
    verification_lock: anyio.Lock = field(default_factory=anyio.Lock)

    @property
    def submissions(self) -> int:
        """How often a Worker may hear the judge in a trial."""
        own = self.config.workers.submissions
        return self.task.spec.evaluator.submissions if own is None else own

    def resize_workers(self) -> None:
        """Add slots for the Workers that were added since the last call."""
        count, models = self.config.workers.count, len(self.config.workers.models or [None])
        for number in range(len(self.workers) + 1, count + 1):
            self.workers[number] = replace(self.workers[(number - 1) % models + 1])
            self.progress.workers[number] = Activity()
        self.contexts = replace(self.contexts, workers=count, search=self.config.search)
        self.scorer.workers = count

    async def require_disk_space(self) -> None:
        """Raise if a disk is full, before anything is paid for that could not be kept."""
        await self.environment.disk.wait_for_room()
        self.store.require_disk_space()
        require_disk_space(self.environment.scratch)
