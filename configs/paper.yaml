# The paper's exact method, without what sla adds to it. Give it a task and a model:
#   sla run paper --task DIR --model PROVIDER/NAME --tokens 50M
# Its results come from Codex or Claude Code in both roles: see the paper-* configurations.
model: anthropic/claude-opus-5-5
advisor:
  file_requests: 0
workers:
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
  tokens: 50M
  usd: 150  # not the paper's: a guard, in case the cache fails; raise it with the tokens
