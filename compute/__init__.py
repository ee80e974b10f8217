"""The science of Anatlas: from files of shapes to atlases."""

__version__ = "0.2.0"
