"""Simulates a provider's prefix cache, for the usage that a scripted reply reports."""

import hashlib
import json
from itertools import accumulate

from tests.support.dialects import texts
from tests.support.provider import BYTES_PER_TOKEN

_LOOKBACK = 20  # blocks before a cache point at which Anthropic looks for an entry
_STEP = 128  # tokens; OpenAI caches whole steps


class PrefixCache:
    """Says how much of each request a provider would find in its cache. Nothing expires."""

    def __init__(self):
        self._entries = set()

    def usage(self, request, output):
        """Return the usage of a request, as its dialect reports it."""
        if request.api == "anthropic":
            return {**self._by_cache_points(request.body), "output_tokens": output}
        prompt, size = request.text.encode(), _STEP * BYTES_PER_TOKEN
        steps = [prompt[end - size : end] for end in range(size, len(prompt) + 1, size)]
        digests = _digests_of_prefixes(steps)
        cached = _STEP * len(self._entries.intersection(digests))
        self._entries.update(digests)
        prompt_name, output_name = request.dialect.counts
        return {
            prompt_name: len(prompt) // BYTES_PER_TOKEN,
            output_name: output,
            f"{prompt_name}_details": {"cached_tokens": cached, "cache_write_tokens": 0},
        }

    def _by_cache_points(self, body):
        """Write entries only at cache points, and match only whole blocks."""
        blocks = [*body["system"], *(b for message in body["messages"] for b in message["content"])]
        ends = list(accumulate(len("".join(texts(b))) // BYTES_PER_TOKEN for b in blocks))
        unmarked = (json.dumps(b | {"cache_control": None}, sort_keys=True) for b in blocks)
        digests = _digests_of_prefixes(map(str.encode, unmarked))
        points = [index for index, block in enumerate(blocks) if "cache_control" in block]
        near = {i for point in points for i in range(max(point - _LOOKBACK + 1, 0), point + 1)}
        read = max((ends[i] for i in near if digests[i] in self._entries), default=0)
        self._entries |= {digests[point] for point in points}
        stored = max((ends[point] for point in points), default=0)
        return {
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": stored - read,
            "input_tokens": ends[-1] - stored,
        }


def _digests_of_prefixes(pieces):
    prefix, digests = hashlib.sha256(), []
    for piece in pieces:
        prefix.update(piece)
        digests.append(prefix.digest())
    return digests
