name: thin
description: No handoff until the task's public check passes.
variables: [SLA_CHECK]  # a shell command that exits with 0 when the work is sound

nodes:
  implement:
    prompt: Make the change. Save a note of each thing that a successor would need to know.
    next: verify

  verify:
    prompt: Move to handoff, which runs the public check. If the check fails, move to repair.
    before_transfer:
      run: eval "$SLA_CHECK"
    next:
      - handoff
      - {to: repair, repair: true}

  repair:
    prompt: Find why the check failed, and fix the cause. Leave the check as it is.
    next: verify

  handoff:
    prompt: Edit nothing more. Say what you changed, what the check showed and what is still open.
