import lzma

LZMA = {
    "id": lzma.FILTER_LZMA2,
    "lc": 3,  # sla-tune: 0..4
    "lp": 0,  # sla-tune: 0..4
    "pb": 2,  # sla-tune: 0..4
    "nice_len": 64,  # sla-tune: 4..273 log
    "mf": lzma.MF_BT4,  # sla-tune: lzma.MF_BT2 | lzma.MF_BT4 | lzma.MF_HC4
}


def compress(data):
    return lzma.compress(data, lzma.FORMAT_RAW, filters=[LZMA])


def decompress(packed):
    return lzma.decompress(packed, lzma.FORMAT_RAW, filters=[LZMA])
