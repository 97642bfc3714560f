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
    """The store cannot be opened, or refuses a request."""


class ConflictError(StoreError):
    """A cell was decided again after the reviewer last saw it."""
