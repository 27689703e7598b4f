"""Classes keep their numbers through an update, though the source would number them anew."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from minddata.core.types import Array
from minddata.jobs.inputs import Inputs


def classes_after_update(old: Mapping[str, Any], inputs: Inputs) -> tuple[dict[str, Any], Array]:
    """The old classes and then the new ones, and each input's label among them."""
    now, taken = inputs.classes, set(map(str, old.values()))
    moved = [name for name in now if name in old and old[name] != now[name]]
    added = [name for name in now if name not in old]
    if not moved and not any(str(now[name]) in taken for name in added):
        return {**old, **now}, inputs.labels
    if not inputs.schema.has_labels:  # They are in masks or beside boxes, which are carried over as they are.
        if moved:
            raise ValueError(
                f'the class "{moved[0]}" was {old[moved[0]]} and is {now[moved[0]]} now, and an update cannot renumber '
                "such labels. Number the classes as before with class_indexing, or use --overwrite."
            )
        return {name: label for name, label in old.items() if label not in now.values()} | now, inputs.labels
    classes = {**old, **{name: label for label, name in enumerate(added, max(old.values()) + 1)}}
    distinct, which = np.unique(inputs.labels, return_inverse=True)
    renumbered = {label: classes[name] for name, label in now.items()}
    return classes, np.array([renumbered.get(label, label) for label in distinct.tolist()], np.int32)[which]
