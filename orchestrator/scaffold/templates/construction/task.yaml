# A search for a mathematical object. Put your own problem in the description and the judge.
# yaml-language-server: $schema=.schemas/task.json
name: sidon-set
# All that agents know of the goal.
description: |
  Find a large Sidon set in 0..999: distinct integers whose pairwise differences are all distinct.
  construct() in solution.py returns it as a list, within 60 seconds. The file best.json, once it
  exists, holds the set that this code's parent found: start from it.
metric: size
direction: maximize
editable: [solution.py]  # gitignore patterns; every other file is protected
carry: [best.json]  # a file that the judge returns, and that descendants find in their workspace
# environment:
#   requirements: [numpy, sympy]
evaluator:
  python: private/judge.py
  timeout: 70s
