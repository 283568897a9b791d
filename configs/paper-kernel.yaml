# Anthropic's VLIW kernel with Codex, as in the paper (arXiv 2610.07625).
# Its Table 1, mean of three runs: 1149.3 cycles at 250M tokens, and 1112.0 at 1B.
#   sla run paper-kernel --task original_performance_takehome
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
  toolbox: false
  early_finish: false
  catch_up: false
  apply_ports: false
  tune: 0
  focus: false
  profile: false
budget:
  tokens: 1B
  usd: 3000  # not the paper's: a guard, in case the cache fails; raise it with the tokens
