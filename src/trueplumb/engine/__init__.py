"""Get requests answered: under a budget, through a cache, here or on a cluster.

`scheduler` takes each request along its route, `rechecks` asks one model and tests its old replies,
`dispatcher` asks a service and `batches` a local model, and `results` reads the ledger back.
"""
