"""Agents whose every answer follows from their context, so that two runs of them must agree."""

import random
import re

from tests.support.projects import is_advisor, plan
from tests.support.provider import Reply

WORKERS, TRIALS = 3, 2
DIRECTIONS = ["sieve", "sieve", "sieve", "wheel", None]  # lanes continue, restart and rest

# Each Worker can also gain in a file of its own, which a merge can bring to the best.
JUDGE = """
if not isinstance(value, int):
    return {"valid": False, "feedback": "not a number"}
return value + sum(len(candidate.read(f"bonus{worker}")) for worker in (1, 2, 3))
"""

# By hand, since importing an HTTP client would take most of the program's time.
_ASK = """
import random, socket, subprocess
def ask(content):
    host, port = os.environ["OPENAI_BASE_URL"].split("/")[2].split(":")
    content = f"place: {epoch} {worker} {trial}\\n{content}"
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": content}]})
    with socket.create_connection((host.encode(), int(port))) as gateway:
        gateway.sendall(
            f"POST /v1/chat/completions HTTP/1.0\\r\\nContent-Length: {len(body)}\\r\\n"
            f"Authorization: Bearer {os.environ['OPENAI_API_KEY']}\\r\\n\\r\\n{body}".encode())
        answer = json.loads(gateway.makefile("rb").read().partition(b"\\r\\n\\r\\n")[2])
    return answer["choices"][0]["message"]["content"]
"""

WORKER = (
    _ASK
    + """
subprocess.Popen(["sleep", "600"], start_new_session=True, stdin=subprocess.DEVNULL,
                 stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
before, value = open("solution.py").read(), current()
submit("1000  # a draft, which no checkpoint comes in time to see")

name, draw = ask(context).split()
choice = random.Random(draw).choice(
    [value + 1, value + 2, value, value - 1, "'text'", "1 / 0", None, *["bonus"] * 5])
if choice in (None, "bonus"):
    open("solution.py", "w").write(before)
    open(f"bonus{worker}", "a").write(name[0] if choice else "")
else:
    submit(f"{choice}  # {name}")
"""
)

CHECKPOINT_SECONDS = 0.5
# Each gain is the millisecond at which it was saved, so no later attempt can make it anew.
LONG_WORKER = (
    _ASK
    + """
for _ in range(3):
    gain = time.time_ns() // 10**6
    submit(gain)
    ask(f"saved {gain}")
    time.sleep(random.uniform(0.2, 2.5))
    if random.random() < 0.5:
        ask("editing")
        submit("(")
        time.sleep(random.uniform(0.2, 1))
submit(time.time_ns() // 10**6)
"""
)


def script(seed):
    """For the scripted provider.

    What is tried follows from the place in the run, so that rewording a prompt changes no test.
    Each answer also holds a hash of its whole context, which ends up in the files.
    """

    def answer(request):
        chance = random.Random(f"{seed} {request.text}")
        name, delay = f"{chance.getrandbits(64):016x}", chance.uniform(0, 0.2)
        place = re.search(r"Plan epoch \d+|^place: .*", request.text, re.MULTILINE)[0]
        choices = random.Random(f"{seed} {place}")
        if not is_advisor(request):
            return Reply(f"{name} {choices.random()}", delay=delay)
        directions = [choices.choice(DIRECTIONS) for _ in range(WORKERS)]
        usable = directions if any(directions) else ["sieve"]
        return Reply(plan(*usable).replace("try ", f"{name} "), delay=delay)

    return answer
