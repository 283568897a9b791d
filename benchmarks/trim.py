"""Measure what `workers.trim` saves in a long trial of a `builtin` Worker, in each dialect.

Every call adds 3,000 tokens, and the scripted provider simulates a prefix cache. All three
dialects are charged Opus 5.5's prices, with every uncached token at the price of a cache write.
Run from the project's folder: python -m benchmarks.trim
"""

import argparse
from itertools import count

import structlog

from benchmarks.measuring import new_project
from orchestrator.config.model import ModelConfig
from orchestrator.config.roles import WorkersConfig
from orchestrator.gateway.prices import with_prices
from tests.support.prefix_cache import PrefixCache
from tests.support.projects import TASK
from tests.support.provider import BYTES_PER_TOKEN, Reply, ScriptedProvider

STEP_TOKENS, REPLY_TOKENS, TASK_TOKENS = 3000, 100, 4000
MOST_TOKENS = 0.45  # of the untrimmed trial's


def trial(api: str, calls: int, trim: int) -> tuple[int, float]:
    """Return the tokens and dollars of one trial, as the run's database has them."""
    cache, numbers = PrefixCache(), count(1)
    output_size = (STEP_TOKENS - REPLY_TOKENS) * BYTES_PER_TOKEN

    def script(request) -> Reply:
        number, usage = next(numbers), cache.usage(request, REPLY_TOKENS)
        if number == calls:
            return Reply("Done.", usage=usage)
        command = f"yes 'a line of step {number}' | head -c {output_size}"
        remark = f"Step {number}. ".ljust(REPLY_TOKENS * BYTES_PER_TOKEN - 70, "x")
        return Reply(remark, [("shell", {"command": command})], usage)

    listed = with_prices(ModelConfig(api="anthropic", name="claude-opus-5-5")).prices
    prices = listed.model_dump(include={"output", "cached", "cache_write"})
    with new_project() as project, ScriptedProvider(script) as provider:
        words = "word " * (TASK_TOKENS * BYTES_PER_TOKEN // 5)
        project.write("task/task.yaml", TASK.replace("description: ", f"description: {words}"))
        project.run(
            provider=provider,
            model={"api": api, "prices": {**prices, "input": listed.cache_write}},
            workers={"count": 1, "trials": 1, "trim": trim},
            budget={"tokens": "1B", "trials": 1},
        )
        ((made, tokens, usd),) = project.rows("select count(*), sum(tokens), sum(usd) from v_calls")
    assert made == calls
    return tokens, usd


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=60)
    parser.add_argument("--trim", type=int, default=WorkersConfig().trim)
    options = parser.parse_args()
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("error"))
    for api in ("anthropic", "openai-responses", "openai-chat"):
        whole, whole_usd = trial(api, options.calls, 0)
        trimmed, usd = trial(api, options.calls, options.trim)
        met = trimmed <= MOST_TOKENS * whole and usd <= whole_usd
        print(
            f"{api:<17} {trimmed:>10,} of {whole:>10,} tokens ({trimmed / whole:.0%}), "
            f"${usd:.2f} of ${whole_usd:.2f} ({usd / whole_usd:.0%}); "
            f"target {'met' if met else 'missed'}"
        )


if __name__ == "__main__":
    main()
