"""Errors whose message is written for the user."""


class MalariaError(Exception):
    """Something that the user can put right."""


class PictureError(MalariaError):
    """A picture cannot be analysed."""


class ModelError(MalariaError):
    """A model's files are missing or do not match their card."""


class DataError(MalariaError):
    """The labelled data cannot be found."""


class StoreError(MalariaError):
    """The store cannot be opened or written."""


class RuleError(MalariaError):
    """The laboratory's rules do not allow a request."""


class ConflictError(RuleError):
    """Something changed after the user last saw it."""
