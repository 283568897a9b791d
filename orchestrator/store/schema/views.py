"""Users query these views, which each migration recreates. Columns may only be appended."""

# The database's time, in seconds since 1970. It takes the place of `:now` in a view.
CLOCKS = {
    "sqlite": "((julianday('now') - 2440587.5) * 86400.0)",
    "postgresql": "CAST(extract(epoch FROM clock_timestamp()) AS double precision)",
}
# SQL cannot see that a process has died, but it can see that its lease of 30 s has expired.
_IS_LIVE = "r.status = 'running' AND r.owner IS NOT NULL AND :now - r.heartbeat <= 30"


def _latest(column: str, table: str, condition: str = "1 = 1") -> str:
    return f"""(SELECT x.{column} FROM {table} x
        WHERE x.run_id = r.id AND {condition} ORDER BY x.seq DESC LIMIT 1)"""


def _estimate(column: str) -> str:
    return _latest(column, "estimates", "x.candidate = c.id")


BEST = """(SELECT b.candidate FROM bests b WHERE b.run_id = r.id AND b.replaced_seq IS NULL
    ORDER BY b.seq DESC, b.position DESC LIMIT 1)"""
_HOLDOUT = """x.tree = c.tree AND x.purpose = 'holdout' AND x.judge_version = (
    SELECT s.judge_version FROM settings s WHERE s.run_id = r.id ORDER BY s.seq DESC LIMIT 1)"""

VIEWS = {
    "v_runs": f"""
        SELECT r.name AS run, r.status, r.stop_reason,
            {BEST} AS best_candidate,
            {_latest("score", "estimates", f"x.candidate = {BEST}")} AS best_score,
            r.tokens, CASE WHEN r.unpriced_calls = 0 THEN r.usd END AS usd,
            (SELECT p.name FROM runs p WHERE p.id = r.parent_run) AS parent_run,
            r.fork_tokens, r.variant, {_latest("config", "settings")} AS config, r.sandbox,
            r.stop_detail, r.counted_trials AS trials, r.active_seconds, r.created_at,
            CASE WHEN {_IS_LIVE} THEN r.outage_cause END AS outage_cause,
            CASE WHEN {_IS_LIVE} THEN r.outage_since END AS outage_since,
            r.estimated_tokens
        FROM runs r""",
    "v_candidates": f"""
        SELECT r.name AS run, c.id AS candidate, p.parent,
            CASE WHEN {_estimate("review")} = 'held' THEN NULL
                ELSE {_estimate("score")} END AS score,
            c.epoch, c.worker, c.direction, c.disqualified_seq IS NOT NULL AS disqualified, c.tree,
            {_estimate("repeats")} AS repeats, {_estimate("spread")} AS spread,
            {_estimate("review")} AS review,
            {_latest("score", "measurements", _HOLDOUT)} AS holdout_score,
            CASE WHEN c.number = 0 THEN 'seed'
                ELSE CAST(c.epoch AS text) || '.' || CAST(coalesce(c.worker, 0) AS text)
                    || '.' || CAST(c.number AS text) END AS label,
            CASE WHEN c.id = 0 THEN 'seed' WHEN c.worker IS NOT NULL THEN 'worker'
                WHEN c.direction IS NOT NULL THEN 'tuning'
                WHEN EXISTS (SELECT 1 FROM parents x
                    WHERE x.run_id = r.id AND x.candidate = c.id AND x.position = 1) THEN 'merge'
                ELSE 'person' END AS origin
        FROM runs r JOIN candidates c ON c.run_id = r.id
        LEFT JOIN parents p ON p.run_id = c.run_id AND p.candidate = c.id AND p.position = 0""",
    "v_measurements": """
        SELECT r.name AS run, m.candidate, m.judge_version, m.split, m.score, m.metrics,
            m.feedback, m.seconds, m.measured_at, m.status, m.seed, m.node, m.log, m.purpose,
            m.hardware
        FROM runs r JOIN measurements m ON m.run_id = r.id""",
    "v_duels": """
        SELECT r.name AS run, d.candidate, d.incumbent, d.verdict, d.change, d.low, d.high,
            d.rounds, d.judge_version
        FROM runs r JOIN duels d ON d.run_id = r.id
        WHERE NOT EXISTS (SELECT 1 FROM duels later WHERE later.run_id = d.run_id
            AND later.candidate = d.candidate AND later.seq > d.seq
            AND later.incumbent = d.incumbent AND later.judge_version = d.judge_version)""",
    "v_assignments": """
        SELECT r.name AS run, a.epoch, a.worker, a.direction, a.proposal, a.start, a.port
        FROM runs r JOIN assignments a ON a.run_id = r.id""",
    "v_trials": """
        SELECT r.name AS run, t.id AS trial, t.epoch, t.worker, a.direction, t.outcome, t.parent,
            t.candidate, t.score,
            (SELECT CAST(coalesce(sum(
                    (SELECT sum(c.tokens) FROM calls c
                     WHERE c.run_id = i.run_id AND c.invocation = i.seq)), 0) AS bigint)
             FROM invocations i WHERE i.run_id = t.run_id AND i.trial = t.id) AS tokens,
            t.detail, t.started_at, t.ended_at, t.seq <= coalesce(r.fork_seq, -1) AS inherited,
            t.report,
            (SELECT d.verdict FROM duels d WHERE d.run_id = t.run_id AND d.candidate = t.candidate
             AND (d.verdict = 'won' OR d.incumbent = t.parent)
             ORDER BY d.verdict = 'won' DESC, d.seq DESC LIMIT 1
            ) AS duel,
            (SELECT c.disqualified_seq FROM candidates c
             WHERE c.run_id = t.run_id AND c.id = t.candidate) IS NOT NULL AS disqualified
        FROM runs r JOIN trials t ON t.run_id = r.id
        JOIN assignments a ON a.run_id = t.run_id AND a.epoch = t.epoch AND a.worker = t.worker""",
    "v_calls": """
        SELECT r.name AS run, i.role, i.trial, c.model, c.uncached AS uncached_tokens,
            c.cached AS cached_tokens, c.cache_write AS cache_write_tokens,
            c.output AS output_tokens, c.tokens, c.usd, c.estimated, i.epoch, c.reserved_tokens
        FROM runs r JOIN calls c ON c.run_id = r.id
        JOIN invocations i ON i.run_id = c.run_id AND i.seq = c.invocation
        WHERE c.seq > coalesce(r.fork_seq, -1)""",
    "v_contexts": """
        SELECT r.name AS run, role, epoch, worker, trial, :context AS text,
            truncated, invocations.seq AS invocation
        FROM runs r JOIN invocations ON invocations.run_id = r.id WHERE role <> 'judge'""",
    "v_progress": f"""
        SELECT r.name AS run, b.tokens, b.score AS best_score, b.candidate,
            {_latest("score", "measurements", _HOLDOUT)} AS holdout_score
        FROM runs r JOIN bests b ON b.run_id = r.id AND b.replaced_seq IS NULL
        JOIN candidates c ON c.run_id = b.run_id AND c.id = b.candidate""",
    "v_merges": """
        SELECT r.name AS run, o.epoch, o.onto, o.gain, o.candidate, o.outcome
        FROM runs r JOIN offers o ON o.run_id = r.id WHERE o.gain IS NOT NULL""",
    "v_guidance": """
        SELECT r.name AS run, g.id AS number, g.text, g.given_at,
            g.withdrawn_seq IS NOT NULL AS withdrawn
        FROM runs r JOIN guidance g ON g.run_id = r.id""",
    "v_events": """
        SELECT r.name AS run, e.id AS event, e.kind, e.detail, e.happened_at
        FROM runs r JOIN events e ON e.run_id = r.id""",
}

# Neither database pushes a filter into a recursive view, which would walk every candidate's
# ancestry. So the walk is a subquery of one candidate, and runs only for those asked about.
_WALK = """
    WITH RECURSIVE walk (ancestor, depth) AS (
        SELECT parent, 1 FROM parents WHERE run_id = c.run_id AND candidate = c.id
        UNION
        SELECT p.parent, walk.depth + 1 FROM walk CROSS JOIN {parents}
    )"""
EDGES = "parents p WHERE p.run_id = c.run_id AND p.candidate = walk.ancestor"
# OFFSET 0 holds Postgres to one look-up a generation, whatever its statistics say.
FENCED_EDGES = f"LATERAL (SELECT parent FROM {EDGES} OFFSET 0) p"
_SHORTEST = "SELECT ancestor, min(depth) AS depth FROM walk GROUP BY ancestor"

LINEAGE = {
    "postgresql": f"""
        SELECT r.name AS run, c.id AS candidate, a.ancestor, a.depth
        FROM runs r JOIN candidates c ON c.run_id = r.id
        CROSS JOIN LATERAL ({_WALK.format(parents=FENCED_EDGES)} {_SHORTEST}) a""",
    # SQLite has no LATERAL, but a table-valued function may refer to the row beside it.
    "sqlite": f"""
        SELECT r.name AS run, c.id AS candidate,
            CAST(a.key AS integer) AS ancestor, a.value AS depth
        FROM runs r JOIN candidates c ON c.run_id = r.id
        JOIN json_each((
            {_WALK.format(parents=EDGES)}
            SELECT json_group_object(CAST(ancestor AS text), depth) FROM ({_SHORTEST})
        )) a""",
}
