"""Failures whose message is written for the user, and shown without a traceback."""


class AnatlasError(Exception):
    """The message names the cause and the cure."""


class InputError(AnatlasError):
    """A file, a cohort or a setting cannot be used."""


class DeviceError(AnatlasError):
    """The requested device is missing or gives wrong answers."""


class FitError(AnatlasError):
    """The computation has no finite answer."""
