# SOL-ExecBench's problem 58, sorting tokens by expert, after the paper (arXiv 2610.07625).
#   sla run paper-sol-58 --task sol/problems/58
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
  gpus: 1
  memory: 32GiB  # our choice; compilers and PyTorch need more than the default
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
  tokens: 500M
  usd: 1500  # not the paper's: a guard, in case the cache fails; raise it with the tokens
