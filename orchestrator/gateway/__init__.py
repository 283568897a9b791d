"""Every model call passes here: the gateway holds the key and keeps the budget hard."""

from orchestrator.gateway.budget import SpendRecorder
from orchestrator.gateway.dialects.base import Completion, Prompt
from orchestrator.gateway.errors import CallFailed, ContextOverflow, Halt
from orchestrator.gateway.gateway import Gateway, open_gateway
from orchestrator.gateway.grant import Grant
from orchestrator.gateway.prices import require_prices, with_prices
from orchestrator.gateway.proxy import ProxyGrant
from orchestrator.gateway.retries import RetryPolicy
from orchestrator.gateway.upstream import Upstream

__all__ = [
    "CallFailed",
    "Completion",
    "ContextOverflow",
    "Gateway",
    "Grant",
    "Halt",
    "Prompt",
    "ProxyGrant",
    "RetryPolicy",
    "SpendRecorder",
    "Upstream",
    "open_gateway",
    "require_prices",
    "with_prices",
]
