"""This module lets both sides draw from one stream of `random`, NumPy's or PyTorch's generator.

A state tells all of a stream, so the candidate gets it only if the seed could be guessed anyway.
It may advance the evaluator's generator, as a draw does, and never choose its state.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .hooks import after_import, before_call

_GUESSABLE = 2**25  # seeds below this, which include dates such as 20240131
_WORDS = 624  # in the state of a Mersenne Twister, which all three are
_FARTHEST = 1 << 29  # words that one call may draw
_LARGEST_NORMAL = 9.0  # of a normal deviate that a generator keeps for its next draw
_TWISTER = struct.Struct(f"<{_WORDS + 1}I?d")  # the words, the position, and a kept deviate
_TORCH = struct.Struct(f"<QiiQ{_WORDS}Qdddi4xf?3x")  # its CPUGeneratorImplState


class _Library:
    """One library's global generator, whose state is read and written as bytes."""

    name = "random"
    saver, restorer = "getstate", "setstate"

    def __init__(self, module: Any) -> None:
        self.module = module
        self.seed = module.seed  # these three are not yet observed
        self.save, self.restore = getattr(module, self.saver), getattr(module, self.restorer)

    def observe(self, on_seed: Callable[[object], None], on_restore: Callable[..., None]) -> None:
        def seeding(*args: object, **kwargs: object) -> None:
            on_seed(args[0] if args else kwargs.get("a", kwargs.get("seed")))

        before_call(self.module, "seed", seeding)
        before_call(self.module, self.restorer, on_restore)

    def read(self) -> bytes:
        _, words, normal = self.save()
        return _TWISTER.pack(*words, normal is not None, normal or 0.0)

    def write(self, state: bytes) -> None:
        *words, has_normal, normal = _TWISTER.unpack(state)
        self.restore((3, tuple(words), normal if has_normal else None))

    def twister(self, state: bytes) -> tuple[int, ...]:
        """Return a state's words and position. Raise ValueError if draws cannot lead to it."""
        *words, _, normal = _TWISTER.unpack(state)
        if not abs(normal) < _LARGEST_NORMAL:
            raise ValueError(normal)
        return tuple(words)


class _NumPy(_Library):
    name = "numpy.random"
    saver, restorer = "get_state", "set_state"

    def read(self) -> bytes:
        state = self.save(legacy=False)
        if state["bit_generator"] != "MT19937":
            return repr(state).encode()
        rest = struct.pack("<I?d", state["state"]["pos"], state["has_gauss"], state["gauss"])
        return bytes(state["state"]["key"].astype("<u4").tobytes()) + rest

    def write(self, state: bytes) -> None:
        *words, position, has_normal, normal = _TWISTER.unpack(state)
        self.restore(("MT19937", words, position, int(has_normal), normal))


class _Torch(_Library):
    name = "torch"
    saver, restorer = "get_rng_state", "set_rng_state"

    def observe(self, on_seed: Callable[[object], None], on_restore: Callable[..., None]) -> None:
        for owner in (self.module, self.module.random):
            before_call(owner, "manual_seed", lambda seed: on_seed(seed))
            before_call(owner, "seed", lambda: on_seed(None))
            before_call(owner, self.restorer, on_restore)

    def read(self) -> bytes:
        return bytes(self.save().tolist())

    def write(self, state: bytes) -> None:
        self.module.cuda.manual_seed_all(_TORCH.unpack(state)[0])
        self.restore(self.module.tensor(list(state), dtype=self.module.uint8, device="cpu"))

    def twister(self, state: bytes) -> tuple[int, ...]:
        seed, left, _, index, *words, _, normal, _, _, single, _ = _TORCH.unpack(state)
        position = _WORDS + 1 - left
        is_sound = seed == self.module.initial_seed() and (left == 1 or index == position)
        if not (is_sound and abs(normal) < _LARGEST_NORMAL and abs(single) < _LARGEST_NORMAL):
            raise ValueError(seed)
        return (*words, position)


_LIBRARIES = (_Library, _NumPy, _Torch)


class EvaluatorGenerator:
    """A global generator in one process of the evaluator."""

    def __init__(self, kind: type[_Library], refuse: Callable[[str], None]) -> None:
        self.name = kind.name
        self._refuse = refuse
        self._library: _Library | None = None
        self._mode = "unseeded"  # or "open", "secret", or "taken" once the candidate has seeded it
        self._modes: dict[int, str] = {}  # by the hash of each state that has been saved
        self._shared: bytes | None = None  # the state that the candidate has
        self._idle = b""  # the state in which a taken generator must stay
        after_import(kind.name, lambda module: self._attach(kind(module)))

    def outgoing(self) -> dict[str, bytes | None]:
        """Return a new state for the candidate, if it needs one. None stands for a random one."""
        self.check()
        if not self._library or self._mode == "taken":
            return {}
        state = self._library.read() if self._settled_mode() == "open" else None
        is_news, self._shared = state != self._shared, state
        return {self.name: state} if is_news else {}

    def incoming(self, how: str, state: bytes) -> None:
        """Take note that the candidate `drew`, `seeded` or `scrambled` its generator."""
        mode = self._settled_mode()
        if mode == "taken" or (mode == "unseeded" and how != "seeded"):
            return
        if mode == "secret" and how == "drew":
            self._refuse(
                f"the candidate draws from the global generator of {self.name}, whose seed the "
                "evaluator keeps to itself; a generator of the candidate's own would do"
            )
        elif self._library and how == "drew" and _follows(self._library, state):
            self._library.write(state)
            self._shared = state
        else:
            self._mode, self._shared = "taken", b""
            self._idle = self._library.read() if self._library else b""

    def check(self) -> None:
        """Refuse if the evaluator has drawn numbers that the candidate would have chosen."""
        if self._mode == "taken" and self._library and self._library.read() != self._idle:
            self._idle = self._library.read()
            self._refuse(
                f"the candidate seeds the global generator of {self.name}, from which the "
                "evaluator then draws; a generator of the candidate's own would do"
            )

    def after_fork(self) -> None:
        if self.name == "random":  # which Python seeds anew, on both sides
            self._mode, self._shared = "unseeded", None

    def _attach(self, library: _Library) -> None:
        def on_save(*_: object, **__: object) -> None:
            self._modes[hash(library.read())] = self._settled_mode()

        self._library, self._idle = library, library.read()
        before_call(library.module, library.saver, on_save)
        library.observe(self._on_seed, lambda *_, **__: self._leave_state("restored"))

    def _on_seed(self, seed: Any) -> None:
        is_guessable = hasattr(seed, "__index__") and not getattr(seed, "ndim", 0)
        is_guessable = is_guessable and abs(int(seed)) < _GUESSABLE
        self._leave_state("unseeded" if seed is None else "open" if is_guessable else "secret")

    def _leave_state(self, mode: str) -> None:
        self.check()
        self._mode = mode

    def _settled_mode(self) -> str:
        if self._mode == "restored" and self._library:
            self._idle = self._library.read()
            self._mode = self._modes.get(hash(self._idle), "secret")
        return self._mode


class CandidateGenerator:
    """A global generator in one process of the candidate."""

    def __init__(self, kind: type[_Library]) -> None:
        self.name = kind.name
        self._library: _Library | None = None
        self._state: bytes | None = None  # as the evaluator knows it
        self._how = "drew"
        after_import(kind.name, lambda module: self._attach(kind(module)))

    def incoming(self, state: bytes | None) -> None:
        self._state = state
        if self._library:
            if state:
                self._library.write(state)
            else:
                self._library.seed()
            self._state = self._library.read()

    def outgoing(self) -> dict[str, list[Any]]:
        """Return how the state has changed since the last message, if it has."""
        how, self._how = self._how, "drew"
        if not self._library or (state := self._library.read()) == self._state:
            return {}
        self._state = state
        return {self.name: [how, state]}

    def _attach(self, library: _Library) -> None:
        self._library = library
        self.incoming(self._state)
        library.observe(self._on_seed, lambda *_, **__: self._on_seed(0))

    def _on_seed(self, seed: object) -> None:
        self._how = "scrambled" if seed is None else "seeded"


def of_evaluator(refuse: Callable[[str], None]) -> dict[str, EvaluatorGenerator]:
    return {kind.name: EvaluatorGenerator(kind, refuse) for kind in _LIBRARIES}


def of_candidate() -> dict[str, CandidateGenerator]:
    return {kind.name: CandidateGenerator(kind) for kind in _LIBRARIES}


def _follows(library: _Library, state: bytes) -> bool:
    """Return whether draws lead from the generator's present state to this one."""
    with suppress(ValueError, TypeError, OverflowError, struct.error):
        ahead, later = _stream(library.twister(library.read())), _stream(library.twister(state))
        wanted, window, words = later(_WORDS), b"", _WORDS  # so many words tell all that follow
        drawn = 0
        while drawn < _FARTHEST:
            words = min(2 * words, 1 << 20)
            window, drawn = window[-len(wanted) :] + ahead(words), drawn + words
            if wanted in window:
                return True
    return False


def _stream(twister: tuple[int, ...]) -> Callable[[int], bytes]:
    """Return a function that draws so many words."""
    generator = __import__("_random").Random()
    generator.setstate(twister)
    return lambda words: generator.getrandbits(32 * words).to_bytes(4 * words, "little")
