"""These modules run another tool's evaluator in a sandbox. A task stores a copy, as `sla_runtime`.

Sealed:  judge -> driver -> the evaluator -> stand_in -> session -> judge | host -> worker
Shared:  judge | driver -> the evaluator -> the candidate

The bar is the wall between sandboxes. Each process of a sealed evaluator has a `worker` process of
its own, which runs the candidate. What the two would share in one process is carried by `values`,
`errors`, `generators` and `process_settings`, or detected by `unshared`. `watch` keeps the
candidate's code out of the evaluator. Only the standard library of Python 3.8 is needed.
"""
