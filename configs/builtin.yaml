# The built-in agents, which need nothing but a key: here ANTHROPIC_API_KEY.
#   sla run builtin --task DIR [--model PROVIDER/NAME]
model:
  api: anthropic
  name: claude-opus-5-5
advisor:
  agent: builtin
workers:
  agent: builtin
  count: 3
  trials: 3
  tokens: 2M  # for one trial, about 40 calls; what the Worker has saved by then is scored
budget:  # the first limit reached ends the run; `sla doctor` says what each buys
  tokens: 100M
  usd: 100
