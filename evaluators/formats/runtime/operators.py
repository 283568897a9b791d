"""This module lists the special methods of a candidate's objects that matter to the seal."""

_BINARY = "add sub mul matmul truediv floordiv mod divmod pow and or xor lshift rshift"
_OTHERS = """len iter reversed getitem setitem delitem contains bool int float complex index round
    neg pos abs invert eq ne lt le gt ge hash str format bytes fspath array enter exit await"""

FORWARDED = ("__call__", "__next__")
REFUSED = (
    *(f"__{side}{name}__" for name in _BINARY.split() for side in ("", "r")),
    *(f"__{name}__" for name in _OTHERS.split()),
)
