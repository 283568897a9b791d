# Codex as the Advisor and as the Workers.
# Needs `npm install --global @openai/codex` and OPENAI_API_KEY.
#   sla doctor codex --task DIR
#   sla run codex --task DIR
model:
  api: openai-responses
  name: gpt-6.3-astra  # the default of the tested Codex; change it with --set model.name=NAME
  reasoning_effort: high  # Codex's own default is low
advisor:
  agent: codex
workers:
  agent: codex
  count: 3
  trials: 3
  tokens: 2M  # for one trial, about 40 calls; what the Worker has saved by then is scored
budget:  # the first limit reached ends the run; `sla doctor` says what each buys
  tokens: 100M
  usd: 200
