"""How a job differs in its settings, ops and libraries from one that a folder holds, perhaps of an earlier release."""

import contextlib
import itertools
import json
from collections.abc import Iterator
from typing import NamedTuple

from minddata.formats.manifest import Manifest
from minddata.recipes import from_data, to_data


class Difference(NamedTuple):
    text: str
    can_update: bool = False
    """Whether --update can bring the folder into line.

    An update of an earlier release's job computes every row again, so it can also follow what the new release changed.
    """


def is_same_release(old: Manifest, new: Manifest) -> bool:
    """Hashes of a job and of the user's code can be compared only within a release, as they hold minddata's names."""
    return old.libraries["minddata"] == new.libraries["minddata"]


def other_libraries(old: Manifest, new: Manifest) -> list[str]:
    """A phrase for each library whose version has changed. A library that `old` does not record is not compared."""
    now = new.libraries
    return [f"{name}: {was} then, {now.get(name)} now" for name, was in old.libraries.items() if now.get(name) != was]


def setting_differences(old: Manifest, new: Manifest) -> Iterator[Difference]:
    for name in ("format", "encode", "quality", "shard_size", "seed"):
        if (was := getattr(old, name)) != (now := getattr(new, name)) and None not in (was, now):
            yield Difference(f"{name.replace('_', ' ')}: {was} then, {now} now")
    if old.tiles != new.tiles:
        yield Difference(f"tiles: {_tiles_text(old.tiles)} then, {_tiles_text(new.tiles)} now")
    if (was := list(old.schema.roles)) != (now := list(new.schema.roles)):
        gains_members = not is_same_release(old, new) and was == [
            name for name in now if name not in new.schema.members
        ]
        yield Difference(f"columns: {', '.join(was)} then, {', '.join(now)} now", can_update=gains_members)
    elif old.schema.to_data() != new.schema.to_data():
        yield Difference("what its columns hold")
    if difference := _recipe_difference(old, new):
        yield difference


def _tiles_text(tiles: list[int] | None) -> str:
    return "{} x {} with an overlap of {} x {}".format(*tiles) if tiles else "none"


def _recipe_difference(old: Manifest, new: Manifest) -> Difference | None:
    is_same_recipe = old.recipe == new.recipe or (not is_same_release(old, new) and _was_the_same(old, new))
    if is_same_recipe and old.code == new.code:
        return None
    steps = enumerate(itertools.zip_longest(old.ops, new.ops, fillvalue="nothing"), 1)
    text = next((f"recipe, step {step}: {was} then, {now} now" for step, (was, now) in steps if was != now), None)
    if is_same_release(old, new):
        own_code = "recipe: your own code in it, or a value that this code uses"
        return Difference(text or (own_code if old.code != new.code else "recipe: its parameters"))
    if not (text or is_same_recipe):
        return Difference("recipe: its parameters")
    # A release may add steps, and state options of `Decode` that were its defaults. It changes no other step.
    has_old_steps = all(was.startswith("Decode(") or was in " ".join(new.ops) for was in old.ops)
    text = text or "the release of minddata, so that your own code cannot be compared"
    return Difference(text, has_old_steps or bool(old.recipe and is_same_recipe))


def _was_the_same(old: Manifest, new: Manifest) -> bool:
    """Whether the steps are written alike, or the new ones are what the old ones are migrated to."""
    if not (old.recipe and new.recipe):
        return False
    with contextlib.suppress(ValueError):  # It may name an op that is not defined in this program.
        if json.loads(json.dumps(to_data(from_data(old.recipe)))) == new.recipe:
            return True
    return old.recipe | {"version": new.recipe["version"]} == new.recipe
