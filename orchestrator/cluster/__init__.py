"""This package runs trials and evaluations on Dask's workers, which are called nodes here.

Dask finds the nodes, holds their resources and starts work on them. All that it carries is a
ticket, good for one connection back to the run process; the work itself travels over that.

In the run process: `service` (start reading here), `standins`, `reception`, `roster`, `scheduler`,
`unpickling` and `door`. On a node: `entry`, `stay`, `tenancy`, `errand` and `site`. On both:
`wire`, `peer`, `parcels` and `trees`.
"""
