"""The gateway carries every model call. It holds the provider's key and enforces the budget.

A call is charged in `Meter.attempt`, in `meter.py`. That method reserves the most that the call
could cost, forwards it, and settles the reservation at what the provider reports.

An agent's call takes this path:

1. `server.py` receives it on loopback, and finds its `Grant` (`grant.py`) by its token.
2. The model's `Dialect` (`dialects/base.py`) validates the request.
3. `Retrier.call` (`retrier.py`) makes attempts at it, and waits out a failing provider.
4. `Meter.attempt` (`meter.py`) charges each attempt to the run's `Budget` (`budget.py`).
5. `ProviderCall` (`http_client.py`) sends it, with the key that `Upstream` (`upstream.py`) holds.

`Upstream` also holds what is learnt of a model: its cap (`output_cap.py`) and how long to cache its
prompts (`cache_lifetime.py`).

`open_gateway` starts the server. The same port serves the commands that an agent runs in its
sandbox (`callbacks.py`), and an HTTP proxy for `workers.hosts` (`proxy.py`).
"""

from orchestrator.errors import OUTAGE_MESSAGE
from orchestrator.gateway.budget import SpendRecorder
from orchestrator.gateway.cut_replies import CutReplies
from orchestrator.gateway.dialects.base import Completion, Prompt
from orchestrator.gateway.errors import CallFailed, ContextOverflow, Halt
from orchestrator.gateway.gateway import Gateway, open_gateway
from orchestrator.gateway.grant import Grant
from orchestrator.gateway.judge_grant import JudgeGrant
from orchestrator.gateway.prices import require_prices, with_prices
from orchestrator.gateway.proxy import ProxyGrant
from orchestrator.gateway.retries import Outage, RetryPolicy
from orchestrator.gateway.upstream import Upstream

__all__ = [
    "OUTAGE_MESSAGE",
    "CallFailed",
    "Completion",
    "ContextOverflow",
    "CutReplies",
    "Gateway",
    "Grant",
    "Halt",
    "JudgeGrant",
    "Outage",
    "Prompt",
    "ProxyGrant",
    "RetryPolicy",
    "SpendRecorder",
    "Upstream",
    "open_gateway",
    "require_prices",
    "with_prices",
]
