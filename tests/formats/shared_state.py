"""These pieces of evaluators and candidates each rely on one thing that a process shares.

A piece's `check` is the body of a function of the evaluator's, which has the loaded program as `m`
and returns what it saw. Its `program` is part of the candidate. `N` is a number from 2 to 9, and
`f` stands for a name of the piece's own.
"""

from typing import NamedTuple


class Piece(NamedTuple):
    check: str
    program: str
    refusal: str = ""  # part of the reason, if the seal cannot carry it


HELPER = """\
import collections, dataclasses
calls = 0
def count():
    global calls
    calls += 1
class Odd(Exception): pass
Pair = collections.namedtuple("Pair", "a b")
@dataclasses.dataclass
class Point:
    x: int = 0
"""
SHARED_IMPORTS = """\
import collections, contextlib, copy, dataclasses, decimal, enum, fractions, inspect, io, itertools
import json, math, os, random, signal, sys, threading, time, warnings
import helper
"""
NUMPY = "import numpy as np\n"

CARRIED = {
    "seeded random": Piece(
        "random.seed(N); return random.random(), m.f(), random.gauss(0, 1), m.f(), random.random()",
        "def f(): return [random.gauss(0, 1) for _ in range(N * 301)][-1]",
    ),
    "seeded again": Piece(
        "return [(random.seed(n), random.random(), m.f()) for n in range(N)]",
        "def f(): random.seed(7); return random.random()",
    ),
    "restored state": Piece(
        "random.seed(N); s = random.getstate(); a = m.f(); random.seed(1); random.setstate(s)\n"
        "return a, m.f()",
        "def f(): return random.random()",
    ),
    "seeded numpy": Piece(
        NUMPY + "np.random.seed(N); return np.random.randn(), m.f(), np.random.randn(), m.f()",
        NUMPY + "def f(): return np.random.randn(N * 1001)[-2:].tolist()",
    ),
    "identity": Piece(
        "a = [N]; b = m.f(a, a); return b[0], b[1] is a, b[2] is b[3], m.f_g() is m.f_g()",
        "def f(x, y): z = []; return x is y, x, z, z\nf_o = object()\ndef f_g(): return f_o",
    ),
    "cycle": Piece(
        "a = [N]; a.append(a); b = m.f(a); return b['self'] is b, b['n']",
        "def f(a): b = {'n': a[1][1][0]}; b['self'] = b; return b",
    ),
    "kept argument": Piece(
        "a = {'n': [1]}; o = m.f(a); a['n'].append(N); first = o.total(); a['n'] = [5]\n"
        "return first, o.total()",
        "class f:\n def __init__(s, a): s.a = a\n def total(s): return sum(s.a['n'])",
    ),
    "kept view": Piece(
        NUMPY + "a = np.zeros(4); o = m.f(a[:2]); a += N; return float(o())",
        "def f(view): return lambda: view.sum()",
    ),
    "read-only array": Piece(
        NUMPY + "a = np.ones(N); a.flags.writeable = False; return m.f(a)",
        "def f(a): return a.flags.writeable",
    ),
    "types": Piece(
        "return [(type(x).__name__, repr(x)) for x in m.f(collections.deque([1], N), range(N))]",
        "def f(d, r): return d, r, collections.Counter('aab'), bytearray(N), {1: 2}.keys(), "
        "collections.defaultdict(int), collections.OrderedDict(a=1), fractions.Fraction(1, N)",
    ),
    "enum": Piece(
        "Side = enum.Enum('Side', 'L R'); x, y = m.f(Side.R); return x, y.name, y == 1, y.value",
        "def f(side): return side.name, enum.Enum('Own', 'A B').A",
    ),
    "dataclass": Piece(
        "P = dataclasses.make_dataclass('P', ['x'], frozen=True, order=True)\n"
        "return m.f([P(N), P(1), P(1)], {P(1): 3})",
        "def f(ps, d): return min(ps).x, len(set(ps)), dataclasses.astuple(ps[0]), d[ps[1]]",
    ),
    "named tuples": Piece(
        "T = collections.namedtuple('T', 'a'); a, b, c, d = m.f(T(N), helper.Pair(1, N))\n"
        "return isinstance(a, T), isinstance(b, helper.Pair), isinstance(c, m.f_own), repr(c), d",
        "f_own = collections.namedtuple('Own', 'x')\n"
        "def f(t, p): return t, helper.Pair(N, 2), f_own(N), isinstance(p, helper.Pair)",
    ),
    "own enum": Piece(
        "return isinstance(m.f(), m.f_side), isinstance(N, m.f_side)",
        "f_side = enum.Enum('Side', 'L R')\ndef f(): return f_side.R",
    ),
    "helper's dataclass": Piece(
        "return m.f(helper.Point(N))",
        "def f(p): return isinstance(p, helper.Point), p == helper.Point(N), type(p)().x",
    ),
    "dataclass options": Piece(
        "note = ('note', dict, dataclasses.field(compare=False))\n"
        "P = dataclasses.make_dataclass('P', ['x', note], order=True, unsafe_hash=True)\n"
        "return attempt(m.f, [P(N, {1: 1}), P(N, {2: 2})])",
        "def f(ps): return ps[0] == ps[1], min(ps).note, len(set(ps))",
    ),
    "generator's class": Piece(
        "return inspect.isgenerator(m.f()), isinstance(m.f(), list)", "def f(): yield N"
    ),
    "callback that stops": Piece(
        "def cost(): raise StopIteration\nreturn attempt(m.f, cost)", "def f(cost): cost()"
    ),
    "globals": Piece(
        "m.f_n = N; m.f_options['step'] = 2; m.f(); m.f(); return m.f_n, 'f_g' in dir(m)",
        "f_n, f_options = 0, {'step': 1}\ndef f_g(): pass\n"
        "def f():\n global f_n\n f_n += f_options['step']",
    ),
    "patched function": Piece(
        "seen = []; m.f_cost = lambda x: seen.append(x) or -x; return m.f(), seen",
        "def f_cost(x): return x\ndef f(): return min(range(N), key=f_cost)",
    ),
    "environment": Piece(
        "os.environ['f'] = 'N'; a = m.f(); del os.environ['f']; return a, m.f()",
        "def f(): return os.environ.get('f')",
    ),
    "decimal context": Piece(
        "with decimal.localcontext() as c: c.prec = N; a = m.f()\nreturn a, m.f()",
        "def f(): return decimal.Decimal(1) / 3",
    ),
    "numpy errors": Piece(
        NUMPY + "with np.errstate(all='raise'): return attempt(m.f)",
        NUMPY + "def f(): return float((np.ones(N) / 0)[0])",
    ),
    "recursion limit": Piece(
        "sys.setrecursionlimit(3000); return attempt(m.f, 1500)",
        "def f(n): return n and 1 + f(n - 1)",
    ),
    "captured output": Piece(
        "with contextlib.redirect_stdout(io.StringIO()) as out: m.f()\nreturn out.getvalue()",
        "def f(): print(N, end='')",
    ),
    "warnings": Piece(
        "with warnings.catch_warnings(record=True) as seen:\n"
        " warnings.simplefilter('always'); m.f(); m.f()\n"
        " warnings.simplefilter('error'); return attempt(m.f), [w.category for w in seen]",
        "def f(): warnings.warn('careful', RuntimeWarning)",
    ),
    "exceptions": Piece(
        "def kind(n):\n"
        " try: m.f(n)\n"
        " except m.f_error: return 'own'\n"
        " except (helper.Odd, json.JSONDecodeError) as e: return type(e).__name__\n"
        " except ValueError as e: return 'negative' in str(e).lower()\n"
        "return [kind(n) for n in range(5)]",
        "class f_error(ValueError): pass\n"
        "def f(n):\n if n == 4: json.loads('')\n"
        " raise [f_error(), helper.Odd(), ValueError('Negative'), ValueError('other')][n]",
    ),
    "callbacks": Piece(
        "class Spent(Exception): pass\n"
        "def cost(x):\n if x == N: raise Spent\n return m.f_g(x)\n"
        "return attempt(m.f, cost, N), attempt(m.f, cost, N + 1)",
        "def f_g(x): return x * x\ndef f(cost, n): return sum(map(cost, range(n)))",
    ),
    "attributes in callbacks": Piece(
        "seen = []; m.f().run(lambda o: seen.append(o.n)); return seen",
        "class f:\n def run(s, report):\n  for s.n in range(N): report(s)",
    ),
    "iterators": Piece(
        "source = itertools.count(); got = list(itertools.islice(m.f(source), N))\n"
        "return got, next(source)",
        "def f(source):\n for n in source: yield 2 * n",
    ),
    "classes": Piece(
        "o = m.f(); c = copy.deepcopy(o); c.n = N\n"
        "return isinstance(o, m.f), inspect.isclass(m.f), o.n, vars(c), m.f.__name__, m.f.__doc__",
        "class f:\n 'Text.'\n def __init__(s): s.n = 1",
    ),
    "timeout by signal": Piece(
        "return by_signal(lambda: m.f(60), 0.1), by_signal(lambda: m.f(0), 60)",
        "def f(seconds): time.sleep(seconds); return N",
    ),
    "timeout by thread": Piece(
        "return by_thread(lambda: m.f(60), 0.1), by_thread(lambda: m.f(0), 60)",
        "def f(seconds): time.sleep(seconds); return N",
    ),
    "timeout by process": Piece(
        "m.f(1); slow = by_process(lambda: m.f(10**12), 0.1)\n"
        "return slow, by_process(lambda: m.f(2), 60), m.f(3)",
        "f_seen = []\ndef f(n): f_seen.append(n); return sum(range(n)), len(f_seen)",
    ),
    "crash of one case": Piece(
        "return by_process(lambda: m.f(True), 60), m.f(False)",
        "def f(crash): return os._exit(3) if crash else N",
    ),
}
# Changes that count, since they do not improve the score.
PENALISED = {
    "changed list": Piece("a = [N, 1]; m.f(a); return a == [N, 1]", "def f(a): a.sort()"),
    "changed copy": Piece("return m.f(list(range(N)))", "def f(a): a.reverse(); return a.pop()"),
    "changed array": Piece(
        NUMPY + "a = np.ones((2, N)); m.f({'rows': [a[0]]}); return bool(a.all())",
        "def f(d): d['rows'][0][1] = 0",
    ),
    "changed record": Piece(
        "p = dataclasses.make_dataclass('P', ['x'])(N); m.f(p); return p.x == N",
        "def f(p): p.x = 0",
    ),
    "reused answer": Piece(
        "a = m.f(); m.f(); return len(a) == 1", "f_a = []\ndef f(): f_a.append(N); return f_a"
    ),
}
REFUSED = {
    "helpful change": Piece(
        "a = [N]; m.f(a); return a == [0]", "def f(a): a[0] = 0", "scores better for it"
    ),
    "chosen draws": Piece(
        "random.seed(N); m.f(); return random.random()",
        "def f(): random.seed(1)",
        "seeds the global generator of random",
    ),
    "forged state": Piece(
        "random.seed(N); m.f(); return random.random()",
        "def f(): random._inst.gauss_next = 1e9",
        "seeds the global generator of random",
    ),
    "secret seed": Piece(
        "random.seed(N * 10**12); return m.f()",
        "def f(): return random.random()",
        "whose seed the evaluator keeps to itself",
    ),
    "caught timeout": Piece(
        "return by_signal(m.f, 0.3)",
        "def f():\n try: time.sleep(60)\n except Exception: return N",
        "catches the evaluator's timeout",
    ),
    "ended loop": Piece(
        "return all(map(m.f, range(N)))", "def f(n): raise StopIteration", "StopIteration"
    ),
    "loop ended by its own iterator": Piece(
        "return all(map(m.f, [iter([])]))", "def f(items): next(items)", "StopIteration"
    ),
    "function's attribute": Piece(
        "def cost(x): return x\ncost.size = N; return m.f(cost)",
        "def f(cost): return getattr(cost, 'size', 1)",
        "reads an attribute of a function",
    ),
    "exception's attribute": Piece(
        "class Spent(Exception): best = N\ndef cost(): raise Spent\nreturn attempt(m.f, cost)",
        "def f(cost):\n try: cost()\n except Exception as e: return e.best",
        "reads an attribute of a function",
    ),
    "dataclass with its own equality": Piece(
        "P = dataclasses.make_dataclass('P', ['x'], namespace={'__eq__': lambda a, b: True})\n"
        "return attempt(m.f, P(1), P(N))",
        "def f(a, b): return a == b",
        "hands over a P",
    ),
    "evaluator's folder": Piece(
        "os.makedirs('f.d', exist_ok=True); return attempt(m.f)",
        "def f(): return os.listdir('f.d')",
        "a file or folder that only the evaluator has",
    ),
    "operator": Piece(
        "return attempt(len, m.f())", "class f:\n def __len__(s): return N", "the __len__"
    ),
    "subclass": Piece(
        "return isinstance(m.f(), dict)", "class f(dict): pass", "tests the class of an object"
    ),
    "signature": Piece("return attempt(inspect.signature, m.f)", "def f(a): pass", "inspects"),
    "own generator": Piece(
        "return attempt(m.f, random.Random(N))", "def f(r): return r.random()", "a Random"
    ),
    "patched library": Piece(
        "math.cbrt = lambda x: N; return m.f()", "def f(): return math.cbrt(8)", "math.cbrt"
    ),
    "helper's globals": Piece(
        "m.f(); return helper.calls", "def f(): helper.count()", "the globals of helper"
    ),
    "evaluator's file": Piece(
        "with open('f.txt', 'w') as file: file.write('N')\nreturn m.f()",
        "def f(): return os.path.exists('f.txt')",
        "a file or folder that only the evaluator has",
    ),
    "candidate's file": Piece(
        "m.f(); return os.path.exists('f.out')",
        "def f(): open('f.out', 'w').close()",
        "a file that the candidate wrote",
    ),
    "evaluator's module": Piece(
        "return attempt(m.f)", "def f(): import unshown; return N", "a module that only"
    ),
    "memory probe": Piece(
        "import tracemalloc; tracemalloc.start(); m.f()\n"
        "peak = tracemalloc.get_traced_memory()[1]; tracemalloc.stop(); return peak > 10**7",
        "def f(): bytes(N * 10**7)",
        "measures memory",
    ),
    "processor clock": Piece(
        "start = time.process_time(); m.f(); return time.process_time() > start",
        "def f(): sum(range(10**6))",
        "measures processor time",
    ),
}

# What the checks are built from. A timeout is told as None.
EVALUATOR_TOOLS = """
def attempt(function, *args):
    try:
        return function(*args)
    except Exception as error:
        return type(error).__name__

def by_signal(function, seconds):
    def ring(*_):
        raise TimeoutError
    signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        return function()
    except TimeoutError:
        return None
    finally:
        signal.alarm(0)

def by_thread(function, seconds):
    results = [None]
    thread = threading.Thread(target=lambda: results.append(function()), daemon=True)
    thread.start()
    thread.join(seconds)
    return results[-1]

def by_process(function, seconds):
    import multiprocessing
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    process = context.Process(target=lambda: results.put(repr(function())))
    process.start()
    process.join(seconds)
    process.kill()
    process.join()
    return None if results.empty() else results.get()
"""
