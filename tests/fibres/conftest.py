from tests.gpu.devices import card, stand_in, xp  # noqa: F401
