import pytest


@pytest.fixture(scope="session")
def narrow_model(tiny_model):
    """The cheapest model that reads FORM, LEMMA and UPOS."""
    return tiny_model("edge-mlp", settings={"width": 16})
