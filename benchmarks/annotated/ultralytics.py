"""Ultralytics' training data set with its defaults. It is under the AGPL, so it is only run."""

import os
import queue
import sys
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any

import cv2
import torch
import ultralytics
from ultralytics.cfg import get_cfg
from ultralytics.data import build_yolo_dataset

from benchmarks.labels import OBJECTS
from benchmarks.loaders import Task, in_processes, in_threads

VERSION = ultralytics.__version__


def batches(task: Task) -> Iterator[Any]:
    cv2.setNumThreads(0)
    torch.set_num_threads(1)
    sys.modules["albumentations"] = None  # Where that is installed, Ultralytics adds blurs that our recipe lacks.
    for name in "images", "labels":  # It writes a cache beside these, which two loaders must not share.
        os.symlink(Path(task.folder, name), name)
    settings = get_cfg(overrides={"imgsz": task.recipe.sizes[0]})
    classes = {"names": {label: str(label) for label in range(OBJECTS)}, "channels": 3}
    data = build_yolo_dataset(settings, os.path.abspath("images"), task.batch_size, classes)
    # Its store of recent images is not safe in threads, so each has a data set of its own.
    idle = queue.SimpleQueue()
    for _ in range(1 if task.in_processes else task.workers):
        idle.put(deepcopy(data))

    def make_batch(files: list[str]) -> Any:
        own = idle.get()
        batch = own.collate_fn([own[int(Path(file).stem)] for file in files])
        idle.put(own)
        return batch["img"], batch["bboxes"], batch["cls"], batch["batch_idx"]

    return (in_processes if task.in_processes else in_threads)(make_batch, task)
