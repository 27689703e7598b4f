"""The two files that are generated from the code. `python -m tests.snapshots` writes them again."""

import importlib
import inspect
from enum import Enum
from pathlib import Path

import typer.main

import minddata as md
from minddata.cli import app
from minddata.cli.ops import _description, _signature
from minddata.core.transform import literal, registry
from minddata.datasets.preview.result import Preview
from minddata.jobs.check.api import CheckResult
from minddata.jobs.finish import Summary
from minddata.jobs.stats.result import Stats

ROOT = Path(__file__).parent.parent
PUBLIC_API, OP_REFERENCE = ROOT / "tests" / "public_api.txt", ROOT / "docs" / "ops.md"

MODULES = ["minddata", "minddata.config", "minddata.transforms", "minddata.vision.utils"]
MODULES += [f"minddata.{package}.{kind}_transforms" for package in ("transforms", "vision") for kind in ("c", "py")]
HANDED_OUT = {
    "iterator": md.datasets.iteration.iterators.DatasetIterator,
    "rng": md.core.random.RandomStream,
    "profile": md.engine.profile.Profile,
    "summary": Summary,
    "preview": Preview,
    "stats": Stats,
    "check": CheckResult,
}
"""Classes whose objects users get, but do not build."""
FAMILIES = {
    "Decoding": ["decode", "pil"],
    "Size": ["resize", "fit", "crop", "patches", "torchvision_resize", "zoom", "iou_crop"],
    "Padding": ["padding"],
    "Flips and warps": ["flip", "rotate", "affine", "perspective", "warp", "distort"],
    "Values and layout": ["normalize", "labels", "layout", "quantize", "linear", "ranges", "clip"],
    "Colour": ["adjust", "spaces", "tone", "blur", "random_colour", "degrade", "photometric"],
    "Erasing, mixing and policies": ["erase", "mix", "policies", "timm_policy"],
    "Masks, boxes and keypoints": ["together", "with_bbox"],
    "Any tensor": ["general"],
    "Chains and control flow": ["compose", "choices", "flow", "calls", "conditions", "views"],
}
INTRODUCTION = """# Ops

Generated from the classes. Import any of them from `minddata.transforms` or `minddata.vision`; `minddata ops NAME`
prints the same text. An enum may be given by its name as a string. The rules are in
[which resize, which pad](resize-and-pad.md), [geometry](geometry.md) and [augmentation](augmentation.md), and the
tolerances in [moving over from MindSpore](mindspore.md#tolerances).
"""


def op_reference():
    ours = [op for op in registry.values() if op.__module__.startswith("minddata.transforms.")]
    by_family = {title: [] for title in FAMILIES}
    for op in sorted(ours, key=lambda op: op.__name__):
        (title,) = [title for title, modules in FAMILIES.items() if op.__module__.rpartition(".")[2] in modules]
        by_family[title].append(op)
    parts = [INTRODUCTION]
    for title, ops in by_family.items():
        parts.append(f"## {title}\n\n| Op | What it does |\n|---|---|")
        for op in ops:
            text = " ".join(_description(op).partition(">>>")[0].split()).replace("|", "\\|")
            parts.append(f"| **{op.__name__}**`{_signature(op).removeprefix(op.__name__)}` | {text} |")
        parts.append("")
    parts.append("## Enums\n\n| Enum | Members |\n|---|---|")
    for name in sorted(md.transforms.__all__):
        if isinstance(kind := getattr(md.transforms, name), type) and issubclass(kind, Enum):
            parts.append(f"| `{name}` | {', '.join(kind.__members__)} |")
    return "\n".join(parts) + "\n"


def public_api():
    """One line for each name, parameter and flag, so that a compatible change only adds lines."""
    lines, seen = [], set()
    exported = {
        f"{name}.{member}": getattr(module, member)
        for name, module in zip(MODULES, map(importlib.import_module, MODULES), strict=True)
        for member in sorted(module.__all__)
    }
    for name, value in (exported | HANDED_OUT).items():
        if id(value) in seen or inspect.ismodule(value):
            lines.append(name)
        else:
            lines += _described(name, value, is_built_by_users=name in exported)
        seen.add(id(value))
    for name, command in typer.main.get_command(app).commands.items():
        for option in command.params:
            default = getattr(option.default, "value", option.default)
            lines.append(f"minddata {name} {'/'.join(option.opts)}" + ("" if option.required else f" = {default!r}"))
    return "\n".join(lines) + "\n"


def _described(name, value, is_built_by_users=True):
    if not isinstance(value, type):
        return _parameters(name, value)
    if issubclass(value, Enum):
        return [f"{name}.{key} = {member.value!r}" for key, member in value.__members__.items()]
    lines = _parameters(name, value) if is_built_by_users and value not in (md.Dataset, md.BatchInfo) else [name]
    fields = {} if is_built_by_users else getattr(value, "__dataclass_fields__", {})
    for key in sorted({*vars(value), *fields}):
        is_inherited = any(hasattr(base, key) for base in value.__bases__)
        is_parameter = is_built_by_users and key in getattr(value, "__dataclass_fields__", ())
        if not (key.startswith("_") or is_inherited or is_parameter):
            member = getattr(value, key, None)
            lines += _parameters(f"{name}.{key}", member) if callable(member) else [f"{name}.{key}"]
    return lines


def _parameters(name, function):
    """Positional parameters share a line, since their order is promised too."""
    positional, keywords = [], []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.name != "self" and parameter.kind is not parameter.VAR_KEYWORD:
            default = "" if parameter.default is parameter.empty else f"={literal(parameter.default)}"
            star = "*" if parameter.kind is parameter.VAR_POSITIONAL else ""
            group = keywords if parameter.kind is parameter.KEYWORD_ONLY else positional
            group.append(star + parameter.name + default)
    return [f"{name}({', '.join(positional)})", *(f"{name}(*, {keyword})" for keyword in keywords)]


if __name__ == "__main__":
    PUBLIC_API.write_text(public_api(), "utf-8")
    OP_REFERENCE.write_text(op_reference(), "utf-8")
