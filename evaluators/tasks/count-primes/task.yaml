name: count-primes
description: >-
  Make count_primes(n) in solution.py faster. It must still return the number of primes
  less than n, as an int.
checks: >-
  python -c 'from solution import count_primes;
  counts = [count_primes(n) for n in (0, 2, 3, 10, 11, 26, 1000)];
  assert counts == [0, 0, 1, 4, 4, 9, 168], counts'
metric: seconds
direction: minimize
editable: [solution.py]
evaluator:
  python: private/judge.py
  timeout: 10s
  noisy: true
