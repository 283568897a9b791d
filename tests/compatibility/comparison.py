"""Compares two descriptions of the public surface, of which the later may only have grown.

A description is a tree. A node holds facts about one thing, and its parts under `members`.
"""

import operator

# Without one of these facts a thing is unrestricted, so to gain one is a break.
_LIMITS = {
    "choices": lambda old, new: all(choice in new for choice in old),
    "types": lambda old, new: set(old) <= {*new, *(["integer"] if "number" in new else [])},
    **dict.fromkeys(("minimum", "exclusiveMinimum", "minLength", "minItems"), operator.ge),
    **dict.fromkeys(("maximum", "exclusiveMaximum", "maxLength", "maxItems"), operator.le),
}
BOUNDS = [name for name in _LIMITS if name not in ("choices", "types")]
_MAY_GROW = ("flags", "bases")


def breaks(old, new, path=()):
    """Yield a sentence for each promise of `old` that `new` does not keep."""
    name = " > ".join(path)
    if new.get("required") and not old.get("required"):
        yield f"{name}: is now required"
    for fact in sorted({*old, *new} - {"members", "required"}):
        if not _is_kept(fact, old, new):
            before, after = (repr(node[fact]) if fact in node else "none" for node in (old, new))
            yield f"{name}: {fact} changed from {before} to {after}"

    before, after = old.get("members", {}), new.get("members", {})
    for key in before:
        if key in after:
            yield from breaks(before[key], after[key], (*path, key))
        else:
            yield f"{' > '.join((*path, key))}: was removed or renamed"
    for key in after:
        if key not in before and after[key].get("required"):
            yield f"{' > '.join((*path, key))}: is new and required"


def _is_kept(fact, old, new):
    if fact in _LIMITS:
        return fact not in new or (fact in old and _LIMITS[fact](old[fact], new[fact]))
    if fact not in old:
        return True
    if fact in _MAY_GROW:
        return set(old[fact]) <= set(new.get(fact, ()))
    return fact in new and old[fact] == new[fact]


def group(members):
    """Return a node that has only parts."""
    return {"members": members} if members else {}


def named(names):
    """Return a node of whose parts only the names are promised."""
    return group({name: {} for name in names})
