# Claude Code as the Advisor and as the Workers.
# Needs `npm install --global @anthropic-ai/claude-code` and ANTHROPIC_API_KEY.
#   sla doctor claude --task DIR
#   sla run claude --task DIR
model:
  api: anthropic
  name: claude-opus-5-5  # change it with --model
advisor:
  agent: claude
workers:
  agent: claude
  count: 3
  trials: 3
  tokens: 2M  # for one trial, about 40 calls; what the Worker has saved by then is scored
budget:  # the first limit reached ends the run; `sla doctor` says what each buys
  tokens: 100M
  usd: 100
