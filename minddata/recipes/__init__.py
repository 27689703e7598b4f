"""Ops as a file: save, load, presets, and other tools' preprocessing."""

from minddata.recipes.recipe import Recipe, as_recipe, from_data, preset_names, to_data

__all__ = ["Recipe", "as_recipe", "from_data", "preset_names", "to_data"]
