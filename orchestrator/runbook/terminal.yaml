name: terminal
description: For any task in a terminal. No handoff until the agent's own checks of the result pass.

nodes:
  plan:
    prompt: |
      Read the task, and look at the machine before you change it. List what must be true at the
      end: each file with its path and format, each program or service with the way it is used, and
      each limit. Save that list and your approach as a note.
    next:
      - execute
      - &late
        to: out_of_time
        repair: true
        condition: {type: deadline, mode: [handoff_due, expired]}

  execute:
    prompt: |
      Do the work. Get a complete, plain version into place first, and then improve it. Copy an input
      before you run anything that may destroy it. A service must keep running after your shell has
      gone. Save a note of whatever a successor would otherwise have to find out again.
    next: [verify, plan, *late]

  verify:
    prompt: |
      Use the result as the person who asked for it will: from a new shell, by the paths, commands and
      ports that the task names. Write a check for each thing that must be true, in a file outside
      the result, and add them:

        checks:
          - {run: "a command that fails unless it is true", reason: "the words of the task"}

      A check must leave the result as it found it. Remove your scratch files from the result, and
      move to handoff, which runs the checks. If one fails, move to repair.
    dynamic_before_transfer: {required: true, require_reason: true, allow_types: [command, predicate]}
    next:
      - handoff
      - {to: repair, repair: true}
      - *late

  repair:
    prompt: |
      Find why the check failed, and fix the cause. Keep what works. Change a check only if it
      misreads the task.
    next: [verify, *late]

  handoff:
    prompt: Change nothing more. Say what you made, what the checks showed and what is still open.

  out_of_time:
    prompt: Leave the best working result in place. Say what was checked, and what was not.
