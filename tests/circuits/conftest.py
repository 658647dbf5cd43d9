import pytest

from learner.settings import settings


@pytest.fixture(autouse=True)
def short_searches(monkeypatch):
    """These tests are about what the searches keep true, which a little work shows as well."""
    monkeypatch.setattr(settings, "annealing_work", 3e4)
    monkeypatch.setattr(settings, "complete_work", 1e8)
