import pytest

from trueplumb.refactor.guest.watch import Watch


@pytest.fixture
def see(tmp_path, monkeypatch):
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)
    with Watch({}) as watch:
        yield watch
