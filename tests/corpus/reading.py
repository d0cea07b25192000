"""Recipes and corpora from values, for tests that stop short of a run."""

from htkwrap.corpus.listing import list_corpus
from htkwrap.frontends.feature_files import FeatureFiles
from htkwrap.frontends.loading import with_features
from htkwrap.recipe.loading import changed_recipe


def recipe_from(values, folder):
    """The recipe of a file in ``folder`` that held these values."""
    return changed_recipe(values, (), "recipe", folder.resolve())


def load_corpus(settings, seed, front_end=None, **needs):
    """The corpus of a ``corpus`` section, with its features."""
    return with_features(list_corpus(settings, seed, **needs), front_end or FeatureFiles(settings))
