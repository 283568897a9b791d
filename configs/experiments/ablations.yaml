# The paper's ablations and a best-of-N control, each forked from one point in your run.
#   sla experiment ablations --set from.run=RUN --set from.epoch=10 --set budget.tokens=150M
# Every run gets an equal share of the total, beyond what it inherits.
set:  # the paper's method
  search.merge: false
  search.max_merges: null
  search.lost_gains: false
  search.schedule: barrier
  search.reports: 0
  search.diffs: false
  search.toolbox: false
  search.early_finish: false
  search.catch_up: false
  search.apply_ports: false
  workers.submissions: 0
  workers.briefing: false
  workers.git: false
  workers.trim: 0
  search.tune: 0
  search.focus: false
  search.profile: false
  advisor.file_requests: 0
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
  with-lost-gains:
    search.lost_gains: true
  with-merges:
    search.merge: true
  with-rolling-epochs:
    search.schedule: rolling
  with-reports:
    search.reports: 3
  with-diffs:
    search.diffs: true
  with-toolbox:
    search.toolbox: true
  with-early-finish:
    search.early_finish: true
  with-catch-up:
    search.catch_up: true
  with-applied-ports:
    search.lost_gains: true  # which offers the Advisor ports
    search.apply_ports: true
  with-submissions:
    workers.submissions: 5
  with-briefing:
    workers.briefing: true
  with-trim:
    workers.trim: 48k
  with-tuning:
    search.tune: auto
  with-git:
    workers.git: true
  with-focus:
    search.focus: true
  with-profile:
    search.profile: true
  with-file-requests:
    advisor.file_requests: 2
