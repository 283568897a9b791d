"""This package runs trials and evaluations as tasks on Dask's workers, which are called nodes.

Dask queues and places the tasks, and watches the workers. A task holds only a ticket. With it the
node claims the job from the gateway's HTTPS server, which carries all else that the job needs.

In the run process: `service` (start reading here), `remote`, `nodes`, `server`, `scheduler` and
`unpickling`. In Dask's scheduler: `resources`. On a node: `tasks`, `runtime`, `work`, `client` and
`sharing`. On both sides: `messages` and `trees`.
"""
