"""The examples that each command's help starts with."""

from typing import Any

from typer.core import TyperCommand, TyperGroup

from minddata.cli.terminal import say

EXAMPLES = {
    "minddata": {
        "Find bad files and duplicates": "check photos",
        "Shrink photos for storing or sharing": "run photos shrunk --preset shrink --format jpg",
        "Turn a folder into tensors": "run photos out --preset imagenet",
    },
    "run": {
        "Tensors for an ImageNet model": "run photos out --preset imagenet --dtype float16",
        "Later, do only the files that were added or changed": "run photos out --update",
        "Your own ops, written as pictures": 'run photos small --op "Resize(256)" --op "CenterCrop(224)" --format png',
        "Photos of at most 1,024 pixels a side": "run photos shrunk --preset shrink --format webp",
        "An annotated set, cut into tiles": "run data.yaml tiles --tiles 640 --overlap 128 --format yolo",
        "Images that a table lists": "run train.csv table --images photos --image-column file --label-column kind",
    },
    "verify": {
        "Check a folder that run has written": "verify out",
    },
    "check": {
        "Formats, sizes, classes, duplicates and bad files": "check photos",
        "Images that have leaked from one set into another": "check train --against val",
        "A table of the files worth keeping, and a page to look at": "check photos --keep keep.csv --html report.html",
        "Faults in a YOLO set's labels, for a script": "check data.yaml --json",
    },
    "preview": {
        "Each step of a preset, in preview.png": "preview photos --preset imagenet-train",
        "Your own ops, with the boxes drawn": 'preview data.yaml --op "RandomResizedCrop(320)" --out boxes.png',
    },
    "stats": {
        "The mean and std, ready for Normalize": "stats photos",
        "Of what the model will see": 'stats photos --op "Resize(256)" --op "CenterCrop(224)"',
    },
    "show": {
        "A preset's steps, shapes and dtypes": "show imagenet-train",
        "Save your own ops as a recipe": 'show --op "Resize(256)" --op ToTensor --save mine.yaml',
        "Export a preset for a server without Python": "show imagenet --save preprocess.onnx",
    },
    "ops": {
        "Every op": "ops",
        "One op in full": "ops RandomResizedCrop",
    },
}
"""For each command, the purpose and the words of each example."""


def _say_examples(command: str) -> None:
    """Print the examples as plain lines, which are never wrapped, so that they can be pasted into a shell."""
    say("Examples:")
    for purpose, words in EXAMPLES[command].items():
        say(f"  # {purpose}")
        say(f"  minddata {words}")


class CommandWithExamples(TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _say_examples(str(self.name))
        super().format_help(ctx, formatter)


class GroupWithExamples(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _say_examples("minddata")
        super().format_help(ctx, formatter)
