"""Classes keep their numbers through an update, unless the source says what those are."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from minddata.core.types import Array
from minddata.jobs.inputs import Inputs


def was_shifted(old: Mapping[str, Any], inputs: Inputs) -> bool:
    """Whether the source differs only by classes without a row, which release 0.1.0 did not count."""
    used = {inputs.class_names.get(label) for label in np.unique(inputs.labels).tolist()} - {None}
    return inputs.schema.has_labels and used <= old.keys() < inputs.classes.keys()


def classes_after_update(old: Mapping[str, Any], inputs: Inputs) -> tuple[dict[str, Any], Array]:
    """The old classes and then the new ones, and each input's label among them."""
    now, taken = inputs.classes, set(map(str, old.values()))
    if inputs.has_given_classes or (now and all(name == str(label) for name, label in now.items())):
        return dict(now), inputs.labels
    moved = [name for name in now if name in old and old[name] != now[name]]
    added = [name for name in now if name not in old]
    if not moved and not any(str(now[name]) in taken for name in added):
        return {**old, **now}, inputs.labels
    if not inputs.schema.has_labels:  # The labels lie in masks or beside boxes, which an update copies unchanged.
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
