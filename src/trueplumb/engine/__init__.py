"""Get requests answered: under a budget, through a cache, here or on a cluster.

`scheduler` takes each request along its route, `dispatcher` asks a service and `batches` a local
model, `rechecks` tests old replies, and `results` reads the answers back from the ledger.
"""
