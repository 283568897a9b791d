"""A circle in the middle, two rings around it, and one circle in each corner."""

import math

INNER = 7  # sla-tune: 4..10
INNER_RADIUS = 0.2  # sla-tune: 0.1..0.3
OUTER_RADIUS = 0.4  # sla-tune: 0.3..0.45
TWIST = 0.0  # sla-tune: 0.0..0.5
CORNER = 0.1  # sla-tune: 0.04..0.15


def ring(count, radius, twist):
    angles = (twist + 2 * math.pi * n / count for n in range(count))
    return [(0.5 + radius * math.cos(a), 0.5 + radius * math.sin(a)) for a in angles]


def pack():
    corners = [(x, y) for x in (CORNER, 1 - CORNER) for y in (CORNER, 1 - CORNER)]
    rings = ring(INNER, INNER_RADIUS, 0) + ring(21 - INNER, OUTER_RADIUS, TWIST)
    centres = [(0.5, 0.5), *rings, *corners]
    radii = [0.0] * len(centres)
    for share in (0.05, 0.1, 0.2, 0.3, 0.5, 0.5, 1.0):  # of its free room, by which each grows
        for i, (x, y) in enumerate(centres):
            gaps = (math.dist((x, y), c) - radii[j] for j, c in enumerate(centres) if j != i)
            radii[i] += share * (min(x, y, 1 - x, 1 - y, *gaps) - radii[i])
    return [(x, y, radius * (1 - 1e-9)) for (x, y), radius in zip(centres, radii, strict=True)]
