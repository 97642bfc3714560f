"""Labelled data, augmentation, fitting and evaluation."""
