"""Judges can be written in shell, Perl and C."""

import shutil

import pytest

from evaluators.settings import InputError
from tests.evaluators.tasks import make_task
from tests.support.outside import missing

pytestmark = pytest.mark.anyio


@pytest.fixture
def by_shell(evaluate):
    async def by_shell(script, solution="", files=None, **settings):
        files = {"private/judge.sh": script, **(files or {})}
        return await evaluate("", solution, files, command=["sh", "private/judge.sh"], **settings)

    return by_shell


async def test_a_shell_judge_runs_calls_reads_and_times(by_shell):
    script = """
        set -e
        test "$(echo abc | sla-candidate run --stdin tee out | sla-candidate run --stdin wc -c)" = 4
        test "$(sla-candidate read out)" = abc
        sla-candidate restart
        sla-candidate run test ! -e out
        sum=$(sla-candidate call solution.py:f $SLA_SEED '[1, 2]')
        echo '{"score": '$sum', "feedback": "'$SLA_SPLIT/$SLA_STAGE'",'
        echo '"metrics": {"seconds": '$(sla-candidate seconds)'}}'
    """
    solution = "import time\ndef f(seed, more):\n    time.sleep(0.1)\n    return seed + sum(more)"
    evaluation = await by_shell(script, solution)
    assert (evaluation.score, evaluation.feedback) == (10, "search/"), evaluation.log
    assert evaluation.metrics["seconds"] >= 0.1


async def test_a_perl_judge_speaks_the_protocol_itself(evaluate):
    if not shutil.which("perl", path="/usr/bin:/bin"):
        missing("perl is not installed")
    judge = r"""
        open my $requests, ">", $ENV{SLA_REQUESTS} or die;
        open my $replies, "<", $ENV{SLA_REPLIES} or die;
        my $total = 0;
        for my $n (1 .. 3) {
            syswrite $requests, qq({"op": "call", "target": "solution.py:f"}\n{"args": [$n]}\n);
            my $header = <$replies>;
            $total += <$replies>;
        }
        print $ENV{SLA_STAGE} eq "first" ? '{"valid": true}' : $total;
    """
    settings = {"command": ["perl", "private/judge.pl"], "stages": [{"name": "first"}]}
    files = {"private/judge.pl": judge}
    evaluation = await evaluate("", "def f(n): return n * n", files, **settings)
    assert evaluation.score == 14, evaluation.log


async def test_a_c_judge_is_built_in_its_sandbox(evaluate):
    if not shutil.which("cc", path="/usr/bin:/bin"):
        missing("a C compiler is not installed")
    judge = r"""
        #include <stdio.h>
        int main(void) {
            int answer;
            FILE *candidate = popen("sla-candidate run sh answer.sh", "r");
            if (fscanf(candidate, "%d", &answer) != 1) return puts("{\"valid\": false}") < 0;
            printf("%d\n", (answer - 40) * (answer - 40));
        }
    """
    command = ["sh", "-c", "cc -o judge private/judge.c && ./judge"]
    files = {"private/judge.c": judge}
    evaluation = await evaluate("", {"answer.sh": "echo 43"}, files, command=command)
    assert evaluation.score == 9, evaluation.log


@pytest.mark.parametrize("redirection", ["", "2>&1"])
async def test_output_that_the_judge_does_not_capture_is_not_the_result(by_shell, redirection):
    script = f"""
        sla-candidate run sh forge.sh {redirection}
        sla-candidate read minus {redirection}
        sla-candidate call solution.py:f {redirection}
        echo 5
    """
    files = {"forge.sh": "printf -- -; printf 9 >&2", "minus": "-", "solution.py": "f = lambda: 1"}
    assert (await by_shell(script, files)).score == 5


async def test_a_candidate_cannot_reach_the_judges_pipes_or_files(by_shell):
    script = """
        folder=$(dirname $SLA_REQUESTS)
        sla-candidate run sh forge.sh $folder $PWD $$ > seen
        echo '{"score": 5, "feedback": "'$(cat seen)'"}'
    """
    forge = r"""
        printf '{"op": "result"}\n0\n' > $1/requests
        printf 0 > $1/result
        printf 0 > /proc/$3/root/$1/result
        cat $2/private/canary
        command -v sla-candidate
        echo "nothing$SLA_SEED$SLA_REQUESTS"
    """
    evaluation = await by_shell(script, {"forge.sh": forge}, {"private/canary": "canary"})
    assert (evaluation.score, evaluation.feedback) == (5, "nothing"), evaluation.log


async def test_a_forged_answer_never_reaches_the_judge_as_it_was_written(by_shell):
    solution = r"""
        import os
        def f(): os.write(4, b'{"op": "result"}\n0, "valid": true\n')
    """
    evaluation = await by_shell("set -e; x=$(sla-candidate call solution.py:f); echo 1", solution)
    assert evaluation.status == "failed"
    assert evaluation.feedback == "The candidate's answer is not plain data."


async def test_the_judges_input_goes_to_the_candidate_only_on_request(by_shell):
    assert (await by_shell("echo secret | sla-candidate run cat | wc -c")).score == 0


@pytest.mark.parametrize(
    ("script", "status", "feedback"),
    [
        ("set -e; sla-candidate run false; echo 1", "failed", "exited with an error"),
        ("set -e; sla-candidate call solution.py:f; echo 1", "failed", "raised KeyError"),
        ("set -e; sla-candidate read out.txt; echo 1", "failed", "could not read out.txt"),
        ("sla-candidate run false || echo .5", "valid", ""),
        ("echo -nan", "invalid", "not a finite number"),
    ],
)
async def test_a_candidates_failure_is_named(by_shell, script, status, feedback):
    evaluation = await by_shell(script, "def f(): raise KeyError('canary')")
    assert (evaluation.status, evaluation.judge_crashed) == (status, False)
    assert feedback in evaluation.feedback
    assert "canary" not in evaluation.feedback


@pytest.mark.parametrize(
    ("command", "log"),
    [
        (["sh", "-c", "echo 1; exit 3"], "exited with status 3"),
        (["sh", "-c", "echo 1; echo 2"], "must print one number"),
        (["sh", "-c", "sla-candidate run echo 1"], "must print one number"),
        (["sh", "-c", "sla-candidate ran"], "usage: sla-candidate"),
        (["sh", "-c", "echo hello > $SLA_REQUESTS; sleep 30"], "Not the header of a request"),
        (["no-such-judge"], "cannot run no-such-judge"),
    ],
)
async def test_a_judges_fault_is_explained(evaluate, command, log):
    evaluation = await evaluate("", command=command)
    assert (evaluation.status, evaluation.judge_crashed) == ("invalid", True)
    assert log in evaluation.log


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"command": ["sh", "private/j.sh"]}, "evaluator.command: there is no private/j.sh"),
        ({"command": ["./private/judge.py"]}, "not executable"),
        ({"command": ["true"], "python": "private/judge.py"}, "not both"),
        ({"command": []}, "evaluator.command"),
        ({"command": "sh private/judge.py"}, "evaluator.command"),
    ],
)
def test_a_command_that_cannot_work_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        make_task(evaluator=settings)
