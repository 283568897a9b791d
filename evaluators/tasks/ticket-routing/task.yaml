name: ticket-routing
description: |
  Improve the prompt in prompt.txt, with which a language model routes a shop's customer messages
  to one of four queues: billing, shipping, technical or security.

  For each of 36 hidden messages, the judge puts the message in place of {message} and sends the
  result to the model. A reply is right if it names the right queue and no other. The score is the
  share of right replies.

  The shop has rules of its own for messages that could belong to two queues. The judge's feedback
  shows a few of the messages that were routed wrongly. The best prompts are also scored on messages
  that are worded differently, so state the rules and do not quote the messages.
checks: grep -qF '{message}' prompt.txt
metric: accuracy
direction: maximize
bound: 1
constraints: {characters: {max: 2000}}
tie_breaks: [{metric: characters, direction: minimize}]
editable: [prompt.txt]
evaluator:
  model_access: judge
  holdout: true
