"""scikit-learn's base classes. It ships no types, so `scikit.pyi` says what they have."""

from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin

__all__ = ["BaseEstimator", "ClassifierMixin", "TransformerMixin"]
