"""These modules run in a task's sandboxes, as the package `sla_sol` in public/.

Three processes take part. The `judge` runs the reference. In the candidate's sandbox, the `timer`
makes the inputs and keeps the clock, and its child, the `runner`, alone loads the solution.
"""
