from tests.split.conftest import logged
from tests.support.fixtures import gateway, model

__all__ = ["gateway", "logged", "model"]
