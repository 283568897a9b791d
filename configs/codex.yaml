# Codex as the Advisor and as the Workers.
# Needs `npm install --global @openai/codex` and OPENAI_API_KEY.
#   sla doctor codex --task DIR
#   sla run codex --task DIR
model:
  api: openai-responses
  name: gpt-6.3-astra  # the default of the tested Codex; change it with --set model.name=NAME
  max_output_tokens: 64k  # reasoning included; Codex gives up a turn that reaches it
advisor:
  agent: codex
workers:
  agent: codex
  count: 3
  trials: 3
budget:
  tokens: 50M  # a starting point; `sla doctor` says what it buys
