# A small task to edit into your own. seed/ is the first candidate; private/ is the judge's alone.
# yaml-language-server: $schema=.schemas/task.json
name: close-pairs
# All that agents know of the goal. Say what must stay true, too.
description: |
  Make close_pairs(numbers, gap) in solution.py faster. It returns how many pairs of the
  numbers, which are non-negative integers, differ by at most gap.
metric: seconds
direction: minimize  # or maximize
editable: [solution.py]  # gitignore patterns; every other file is protected
# checks: python -m doctest solution.py  # public; a runbook has Workers pass it
# environment:
#   requirements: [numpy]
evaluator:
  python: private/judge.py
  timeout: 60s
  noisy: true  # a time varies, so a winner is measured again before it is kept
