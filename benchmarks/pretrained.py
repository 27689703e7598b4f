"""Time `Recipe.from_pretrained` beside transformers and timm: from files to tensors, on one core."""

import argparse
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

import minddata as md
from benchmarks import photos

MODELS = ["microsoft/resnet-50", "google/vit-base-patch16-224", "facebook/detr-resnet-50", "timm/resnet18.a1_in1k"]
FILES_IN_A_TURN = 20

Preprocess = Callable[[Any], Any]


def peers(model: str) -> dict[str, Preprocess]:
    """Each takes a PIL image. The first is the one whose tensors we reproduce."""
    if model.startswith("timm/"):
        from timm.data import create_transform, resolve_data_config
        from timm.models import load_model_config_from_hf

        return {"timm": create_transform(**resolve_data_config(pretrained_cfg=load_model_config_from_hf(model)[0]))}
    from transformers import AutoImageProcessor

    def processor(backend: str) -> Preprocess:
        loaded = AutoImageProcessor.from_pretrained(model, backend=backend)
        return lambda image: loaded(image)["pixel_values"][0]

    return {f"transformers, {backend}": processor(backend) for backend in ("pil", "torchvision")}


def from_file(preprocess: Preprocess, upright: bool = False) -> Preprocess:
    def run(file: Path) -> Any:
        with Image.open(file) as image:
            return preprocess((ImageOps.exif_transpose(image) if upright else image).convert("RGB"))

    return run


def largest_difference(recipe: md.Recipe, peer: Preprocess, files: list[Path]) -> float:
    def pixels(file: Path) -> Any:
        result = recipe.predict(file)
        return result[0] if isinstance(result, tuple) else result

    theirs = from_file(peer, upright=True)
    return max(float(np.abs(pixels(file) - np.asarray(theirs(file))).max()) for file in files)


def rates(runners: dict[str, Preprocess], files: list[Path], rounds: int) -> dict[str, float]:
    """Images a second of processor time. The runners take turns, and each turn counts with its best round."""
    turns = [files[start : start + FILES_IN_A_TURN] for start in range(0, len(files), FILES_IN_A_TURN)]
    seconds = {name: np.zeros((rounds, len(turns))) for name in runners}
    for place in np.ndindex(rounds, len(turns)):
        for name, run in runners.items():
            start = time.process_time()
            for file in turns[place[1]]:
                run(file)
            seconds[name][place] = time.process_time() - start
    return {name: len(files) / taken.min(axis=0).sum() for name, taken in seconds.items()}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.pretrained", description=__doc__)
    parser.add_argument("folder", type=Path, help="searched for JPEGs to any depth")
    parser.add_argument("--models", nargs="+", default=MODELS, metavar="ID")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if not (files := photos.find(options.folder)):
        parser.error(f"there is no .jpg or .jpeg file under {options.folder}")

    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    import torch

    torch.set_num_threads(1)
    md.config.set_optimize("always")
    print("| Model | Peer | Theirs, images/s | Ours | Ratio | Largest difference |\n|---|---|---|---|---|---|")
    for model in options.models:
        recipe, others = md.Recipe.from_pretrained(model), peers(model)
        differences = {name: largest_difference(recipe, peer, files) for name, peer in others.items()}
        runners = {"ours": recipe.predict, **{name: from_file(peer) for name, peer in others.items()}}
        rate = rates(runners, files, options.rounds)
        for name, difference in differences.items():
            figures = f"{rate[name]:,.0f} | {rate['ours']:,.0f} | {rate['ours'] / rate[name]:.1f} | {difference:.2g}"
            print(f"| {model} | {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
