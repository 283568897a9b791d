"""Best fit, which shuns leaving a gap that is too small for most items."""

TIGHT = 0.02  # sla-tune: 0.0..0.15
SMALL = 0.1  # sla-tune: 0.0..0.5
PENALTY = 0.1  # sla-tune: 0.01..2.0 log
NEW_BIN = 1.0  # sla-tune: 0.1..1.5


def place(item, rooms, capacity):
    choice, least = None, NEW_BIN
    for index, room in enumerate(rooms):
        gap = (room - item) / capacity
        cost = gap + PENALTY * (TIGHT < gap < SMALL)
        if gap >= 0 and cost < least:
            choice, least = index, cost
    return choice
