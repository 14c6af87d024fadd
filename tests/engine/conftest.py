import pytest


@pytest.fixture
def scenario_settings():
    """The engine is tested with the store's thread and durable commits, as it runs for users."""
    return {"real_store": True}
