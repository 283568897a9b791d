# Anthropic's VLIW kernel with Claude Code, as in the paper (arXiv 2610.07625).
# Its Table 1, one run: 1079 cycles at 250M tokens, and 1039 at 1B.
#   sla run paper-kernel-claude --task original_performance_takehome
model:
  api: anthropic
  name: claude-opus-4-8
  reasoning_effort: high
advisor:
  agent: claude
  file_requests: 0
workers:
  agent: claude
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
