# Frontier-CS's Structured-LWE, as in the paper (arXiv 2610.07625).
# Its Table 3, one run: a score of 48.5 at 50M tokens, and 59.5 at 200M.
#   sla run paper-lwe --task lwe/2.0/problems/lwe_structured_recovery
model:
  api: openai-responses
  name: gpt-5.5
  reasoning_effort: high
  max_output_tokens: 64k  # our choice; Codex gives up a turn that reaches it
advisor:
  agent: codex
  file_requests: 0
workers:
  agent: codex
  count: 3
  trials: 3
  memory: 32GiB  # the problem's own allowance
  trim: 0
  submissions: 0
  briefing: false
  git: false
search:
  schedule: barrier
  merge: false
  lost_gains: false
  reports: 0
  diffs: false
  toolbox: true  # not the paper's: it keeps the solvers of a trial that finds nothing
  early_finish: false
  catch_up: false
  apply_ports: false
  tune: 0
  focus: false
  profile: false
budget:
  tokens: 200M
  usd: 600  # not the paper's: a guard, in case the cache fails; raise it with the tokens
