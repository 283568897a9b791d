# The built-in agents on a server of your own. The model must be able to call tools;
# for one that cannot, add --set workers.agent=rewrite.
# Ollama's default window is 4k on most GPUs, and it cuts longer prompts short, so start it with:
#   OLLAMA_CONTEXT_LENGTH=32768 ollama serve
#   sla run local-server --task DIR --set model.name=NAME
model:
  api: openai-chat
  name: qwen3-coder
  base_url: http://127.0.0.1:11434/v1  # Ollama's; vLLM's is http://127.0.0.1:8000/v1
  context_tokens: 32768  # must match the server's window, or it may cut prompts short
  prices: {input: 0, output: 0}
workers:
  agent: builtin
  count: 2
  trials: 3
  tokens: 1M
budget:
  tokens: 30M
