# The paper's ablations and a best-of-N control, each forked from one checkpoint of your run.
#   sla experiment ablations --set from.run=RUN --set from.epoch=10 --set budget.tokens=150M
# Every run gets an equal share of the total, beyond what it inherits.
set:  # the paper's method
  search.merge: false
  search.max_merges: null
  search.lost_gains: false
  search.schedule: barrier
repeats: 3
variants:
  full: {}
  raw-record:
    search.evidence: record
  no-isolation:
    search.isolation: false
  no-assignments:
    advisor: {agent: none, command: null, executable: null}
  best-of-n:
    search.best_of_n: true
    advisor: {agent: none, command: null, executable: null}
