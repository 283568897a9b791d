"""The gateway's budget and the stored ledger, with calls' steps and crashes in any order."""

from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial

import anyio
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import initialize, invariant, precondition, rule

from orchestrator.config.model import Prices
from orchestrator.gateway.budget import SMALLEST_USEFUL_OUTPUT, Budget
from orchestrator.gateway.errors import Halted
from orchestrator.gateway.prices import cost, highest_cost
from orchestrator.search.contexts.builder import Context
from orchestrator.store.run.transaction import Transaction
from orchestrator.usage import Charge, Usage
from tests.evaluators.tasks import make_task
from tests.properties.owned_run import OwnedRun, explore

pytestmark = pytest.mark.slow

PRICES = Prices(input=3, output=15, cached=0.3, cache_write=3.75)
FATES = st.sampled_from(["answered", "answered in full", "cut", "refused"])


@dataclass(eq=False)
class Call:
    """It takes the meter's steps: waiting, held, recorded, sent, settled, and then it is gone."""

    wanted: Usage
    reserving: Future
    stage: str = "waiting"
    held: Charge | None = None
    id: int | None = None
    charge: Charge | None = None


class Ledger(OwnedRun):
    @initialize(tokens=st.integers(3000, 40_000), usd=st.sampled_from([None, 0.05, 0.2]))
    def start(self, tokens, usd):
        self.create(make_task())
        self.tokens, self.usd, self.calls = tokens, usd, []
        self.served, self.owed = [], {}  # what the provider bills; what each call should stand at
        self.crash()
        self.invocation = self.write(lambda step: step.add_invocation(Context("", ""), 1))

    @rule()
    def crash(self):
        for call in self.calls:
            call.reserving.cancel()
        self.calls, self.halts = [], []
        self.take_over()
        self.write(Transaction.settle_abandoned_calls)
        lease = self.store.lease
        dollars = {"usd": self.usd, "spent_usd": lease.usd}
        budget = partial(Budget, self.tokens, lease.tokens, self.halts.append, **dollars)
        self.budget = self.loop.call(budget)

    @precondition(lambda self: self.halts)
    @rule(more=st.integers(1, 20_000))
    def resume_with_a_larger_budget(self, more):
        self.tokens += more
        self.usd = self.usd and self.usd + more / 200_000
        self.crash()

    @rule(prompt=st.integers(1, 3000), output=st.integers(1, 4000))
    def ask(self, prompt, output):
        wanted = Usage(prompt, output=output)
        reserving = self.loop.start_task_soon(self.budget.reserve, wanted, PRICES)
        self.calls.append(Call(wanted, reserving))
        self._admit()

    @precondition(lambda self: self._at("waiting"))
    @rule(which=st.integers(0, 9))
    def give_up_waiting(self, which):
        call = self._pick(self._at("waiting"), which)
        call.reserving.cancel()
        self.calls.remove(call)
        self._admit()

    @precondition(lambda self: self._in_flight())
    @rule(moves=st.lists(st.tuples(st.integers(0, 9), FATES), min_size=1, max_size=6))
    def move_calls_on(self, moves):
        for which, fate in moves:
            if self._in_flight():
                self._take_a_step(self._pick(self._in_flight(), which), fate)
                self.the_ledger_covers_what_was_served_and_keeps_the_budget()

    def _take_a_step(self, call, fate):
        if call.stage == "held":
            call.id = self.loop.call(self.store.reserve, self.invocation, "m", call.held)
            call.stage, self.owed[call.id] = "recorded", call.held
        elif call.stage == "recorded":
            used = _usage(call.held.usage, fate)
            self.served.append(used)
            call.stage = "sent"
            call.charge = call.held if fate == "cut" else Charge(used, cost(PRICES, used))
        elif call.stage == "sent":
            self.loop.call(self.store.settle, call.id, call.charge)
            call.stage, self.owed[call.id] = "settled", call.charge
        else:
            self.loop.call(self.budget.settle, call.held, call.charge)
            self.calls.remove(call)
            self._admit()

    def _admit(self):
        self.loop.call(anyio.wait_all_tasks_blocked)
        was_open = not any(call.stage == "refused" for call in self.calls)
        for call in self._at("waiting"):
            if not call.reserving.done():
                continue
            if isinstance(call.reserving.exception(), Halted):
                assert not (was_open and self._could_pay_for(call.wanted)), "refused too soon"
                call.stage, was_open = "refused", False
            else:
                call.stage, call.held = "held", call.reserving.result()
                least = min(call.wanted.output, SMALLEST_USEFUL_OUTPUT)
                assert call.held.usage.prompt == call.wanted.prompt
                assert least <= call.held.usage.output <= call.wanted.output

    def _could_pay_for(self, wanted):
        least = replace(wanted, output=min(wanted.output, SMALLEST_USEFUL_OUTPUT))
        [(tokens, usd)] = self.rows("v_runs", "tokens, usd")
        has_dollars = self.usd is None or usd + highest_cost(PRICES, least) < self.usd - 1e-6
        return has_dollars and tokens + least.tokens <= self.tokens

    @invariant()
    def the_ledger_covers_what_was_served_and_keeps_the_budget(self):
        [(tokens, usd)] = self.rows("v_runs", "tokens, usd")
        assert sum(used.tokens for used in self.served) <= tokens <= self.tokens
        assert sum(cost(PRICES, used) for used in self.served) <= usd + 1e-9
        assert self.usd is None or usd <= self.usd
        assert tokens == sum(charge.usage.tokens for charge in self.owed.values())
        assert usd == pytest.approx(sum(charge.usd for charge in self.owed.values()))
        if not self._in_flight():
            assert (self.budget.spent, self.budget.spent_usd) == (tokens, pytest.approx(usd))

    @invariant()
    def only_unknown_usage_is_marked_as_estimated(self):
        owed = [(charge.usage.tokens, charge.estimated) for charge in self.owed.values()]
        assert sorted(self.rows("v_calls", "tokens, estimated")) == sorted(owed)

    @invariant()
    def no_call_waits_for_nothing(self):
        assert self._in_flight() or not self._at("waiting")
        assert len(self.halts) == bool(self._at("refused"))

    def _at(self, *stages):
        return [call for call in self.calls if call.stage in stages]

    def _in_flight(self):
        return self._at("held", "recorded", "sent", "settled")

    def _pick(self, calls, which):
        return calls[which % len(calls)]


def _usage(bound, fate):
    if fate == "answered":
        return Usage(bound.prompt // 4, cached=bound.prompt // 4, output=bound.output // 3)
    return Usage() if fate == "refused" else Usage(cache_write=bound.prompt, output=bound.output)


def test_the_ledger_under_any_interleaving(tmp_path):
    explore(Ledger, tmp_path, examples=20, steps=30)
