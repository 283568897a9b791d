# What `sla demo` runs. It also sets budget.target from the seed's time on your machine.
task: count-primes
model:
  api: local
  name: HuggingFaceTB/SmolLM2-360M-Instruct
  max_output_tokens: 256
  context_tokens: 2048
  temperature: 0.7
workers:
  agent: rewrite
  count: 3
  trials: 2
verify:
  rounds: 8
budget:
  tokens: 40k
  time: 4m
