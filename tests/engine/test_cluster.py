"""The environment of a local cluster's workers."""

import os

import dask

from trueplumb.engine.cluster import Cluster


def test_local_workers_keep_dasks_variables_and_the_users_and_leave_none_here(monkeypatch):
    monkeypatch.setattr("trueplumb.engine.cluster._MOST_LOCAL_WORKERS", 1)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    monkeypatch.delenv("MALLOC_TRIM_THRESHOLD_", raising=False)
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    with dask.config.set({"distributed.nanny.pre-spawn-environ.OURS": "kept"}):
        cluster = Cluster("local", print)
    try:
        (there,) = cluster._client.run(lambda: dict(os.environ)).values()
    finally:
        cluster.close()
    names = ("MALLOC_TRIM_THRESHOLD_", "OURS", "OMP_NUM_THREADS")
    assert [there.get(name) for name in names] == ["65536", "kept", "3"]
    assert not os.environ.keys() & {"MALLOC_TRIM_THRESHOLD_", "OURS", "PYTHONHASHSEED"}
