# FrontierSWE's libexpat to x86-64 assembly, as in the paper (arXiv 2610.07625).
# Its Table 2, one run, official score x 100: 18.82 at 175M tokens, and 31.33 at 700M.
# docs/reference/public-benchmarks.md has the seeds and the differences from the paper.
#   sla run paper-libexpat --task frontier-swe/tasks/libexpat-to-x86asm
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
  memory: 8GiB  # as the task gives its agent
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
  tokens: 700M
  usd: 2100  # not the paper's: a guard, in case the cache fails; raise it with the tokens
