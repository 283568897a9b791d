"""This module trains one of a study's models, and scores it in each form at each length."""

import time
from itertools import product

import torch
from torch.nn import functional

from orchestrator.errors import InputError
from orchestrator.statebench.study.config import StudyConfig, TrainingRun
from orchestrator.statebench.study.data import (
    UNSET,
    Examples,
    scoring_set,
    training_set,
    vocabulary_of,
)
from orchestrator.statebench.study.models import StateTracker
from orchestrator.statebench.study.results import ModelResult, StudyScore


def usable_device(name: str | None) -> str:
    """Return the named device if PyTorch can use it. The default is a GPU, if there is one."""
    name = name or ("cuda" if torch.cuda.is_available() else "cpu")
    try:
        torch.ones(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"--device {name}: {str(error).splitlines()[0]}") from None
    return name


def train_and_score(config: StudyConfig, run: TrainingRun, device: str) -> ModelResult:
    torch.set_num_threads(1)  # small models gain more from a process each than from threads
    torch.set_flush_denormal(True)  # decayed states underflow, which slows a CPU down many times
    torch.manual_seed(run.seed)
    started = time.process_time()
    model = StateTracker(run.architecture, config, vocabulary_of(config)).to(device)
    loss = _train(model, training_set(config, run.tier, run.seed), config, device)
    scores = []
    for form, length in product(config.test_forms, sorted(config.test_assignments)):
        examples = scoring_set(config, form, run.tier, length, run.seed)
        scores.append(StudyScore(form, length, *_accuracy(model, examples, config.batch, device)))
    parameters = sum(each.numel() for each in model.parameters())
    return ModelResult(*run, device, parameters, loss, time.process_time() - started, scores)


def _train(model: StateTracker, examples: Examples, config: StudyConfig, device: str) -> float:
    """Train on the state after every line, and return the last batch's loss."""
    lines, states = examples.lines.to(device), examples.states.to(device)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, config.learning_rate, config.steps, pct_start=0.15, cycle_momentum=False
    )
    for _ in range(config.steps):
        batch = torch.randint(len(lines), (config.batch,), device=device)
        logits, targets = model(lines[batch]).movedim(-1, 1), states[batch].long()
        loss = functional.cross_entropy(logits, targets, ignore_index=UNSET)
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
    return float(loss.item())


@torch.no_grad()
def _accuracy(
    model: StateTracker, examples: Examples, batch: int, device: str
) -> tuple[float, float]:
    """Return the shares of final states, and of their variables, that are right."""
    answers = [model(lines.to(device))[:, -1].argmax(-1) for lines in examples.lines.split(batch)]
    right = torch.cat(answers).cpu() == examples.states[:, -1]
    return right.all(dim=-1).double().mean().item(), right.double().mean().item()
