"""The options that say how to read SRC, for every command that has one."""

import ast
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

import typer

from minddata.cli.options import Command, with_group
from minddata.core.errors import DataError
from minddata.datasets.listing.tables.reach import DOWNLOAD_SECONDS, REQUESTS_PER_HOST
from minddata.datasets.sources.base import check_class_indexing
from minddata.datasets.sources.mask_labels import checked_colours, checked_label_map
from minddata.transforms.annotations.boxes import BoxFormat
from minddata.transforms.annotations.together import checked_pairs

SourceArgument = Annotated[
    str,
    typer.Argument(
        metavar="SRC",
        help="A folder, a file, a pattern, a list of paths, an archive, shards, a table, a data.yaml, or a COCO file.",
    ),
]

_FLAGS = {
    "image= and label=": "--image-column and --label-column",
    "apply_orientation=True or False": "--orientation upright or stored",
    "give ImageFolderDataset their class_indexing": "or their labels do not matter, add --as-pictures",
    "pass an ImageFolderDataset with class_indexing, or a list of files": "add --as-pictures",
    "class_indexing": "--class-indexing",
    "flip_pairs=[(1, 2), (3, 4)]": '--flip-pairs "[(1, 2), (3, 4)]"',
    "flip_pairs=[]": '--flip-pairs "[]"',
    'task="segment"': "--task segment",
    "allow_private=True": "--allow-private",
    "as root": "with --images",
    "so mask_suffix": "so --mask-suffix",
    "colors={(0, 0, 0): 0, ...}": '--colors "{(0, 0, 0): 0, ...}"',
    "colors=[]": '--colors "[]"',
    "Leave out colors": "Leave out --colors",
    **{
        f"{name}=": f"--{name.replace('_', '-')} "
        for name in ("encoding", "label_separator", "box_format", "image_suffix", "mask_suffix", "download_timeout")
    },
}
_KEYWORDS = re.compile("|".join(map(re.escape, _FLAGS)))


def _option(kind: Any, help: str, metavar: str | None, *names: str, **settings: Any) -> Any:
    return Annotated[
        kind | None, typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Source", **settings)
    ]


def _literal(check: Callable[[Any], Any], requirement: str) -> Callable[[str | None], Any]:
    """A callback that reads an option's text as a Python literal, and passes that through `check`."""

    def parse(text: str | None) -> Any:
        try:
            return text and check(ast.literal_eval(text))
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            raise typer.BadParameter(f"it must {requirement}") from None

    return parse


def _checked_classes(written: Any) -> Any:
    by_name = {name: label for label, name in enumerate(written)} if isinstance(written, list) else written
    return check_class_indexing(by_name)


_colours = _literal(checked_colours, 'name each colour once, as in "[(0, 0, 0), (255, 0, 0)]"')
_label_map = _literal(checked_label_map, 'map stored labels to new ones, as in "{255: 1}"')
_classes = _literal(
    _checked_classes, """list or number the classes, as in '["cat", "dog"]' or '{"cat": 0, "dog": 1}'"""
)
_pairs = _literal(checked_pairs, 'pair keypoints, each once, as in "[(1, 2), (3, 4)]"')


_OPTIONS = {
    "as_pictures": Annotated[
        bool,
        typer.Option(
            "--as-pictures", help="Take it for plain pictures, whatever it looks like.", rich_help_panel="Source"
        ),
    ],
    "class_indexing": _option(str, "The classes to take, and their labels.", "LIST", callback=_classes),
    "images": _option(str, "The folder of a table's, a list's or a COCO file's images.", "FOLDER"),
    "image_column": _option(str, "A table's column of images or URLs. Default: image.", "NAME"),
    "label_column": _option(list[str], "Its column of labels. May be repeated. Default: label.", "NAME"),
    "label_separator": _option(str, "What stands between the labels in one cell.", "TEXT"),
    "column": _option(list[str], "A further column to take. May be repeated.", "NAME"),
    "box_format": _option(BoxFormat, "How its column of objects holds boxes. Default: xywh.", None),
    "encoding": _option(str, "Of a table, a list, VOC's files or an archive's names. Default: UTF-8.", "NAME"),
    "allow_private": Annotated[
        bool,
        typer.Option("--allow-private", help="Let its URLs reach this machine and network.", rich_help_panel="Source"),
    ],
    "download_timeout": _option(float, f"For each of its URLs. Default: {DOWNLOAD_SECONDS}.", "SECONDS"),
    "requests_per_host": _option(int, f"The most at once. Default: {REQUESTS_PER_HOST}.", "N", min=1),
    "masks": _option(str, "A folder with a mask for each image.", "FOLDER"),
    "image_suffix": _option(str, "What an image's name has after the part it shares with its mask's.", "TEXT"),
    "mask_suffix": _option(str, "What a mask's name has after that part.", "TEXT"),
    "label_map": _option(str, "New labels for those stored in the masks.", "MAP", callback=_label_map),
    "colors": _option(str, "The colour of each label in painted masks.", "LIST", callback=_colours),
    "orientation": _option(Literal["upright", "stored"], "How photos with an orientation tag were annotated.", None),
    "split": _option(str, "Of a YOLO or VOC set. Default: train.", "NAME"),
    "task": _option(Literal["detect", "segment", "pose", "obb"], "For YOLO, COCO and VOC. Default: detect.", None),
    "flip_pairs": _option(str, "The keypoints that swap in a mirror image.", "LIST", callback=_pairs),
}


def with_source_options(command: Command) -> Command:
    """Add these options to a command. It gets them as `source`, and its errors name flags rather than keywords."""
    return with_group(_naming_flags()(command), "source", _OPTIONS)


def with_flags(message: str) -> str:
    """Replace the Python keywords that an error message recommends with their command-line flags.

    >>> with_flags('pass mask_suffix="_mask"')
    'pass --mask-suffix "_mask"'
    """
    return _KEYWORDS.sub(lambda keyword: _FLAGS[keyword[0]], message)


@contextmanager
def _naming_flags() -> Iterator[None]:
    try:
        yield
    except DataError as error:
        error.cause = with_flags(error.cause)
        raise
    except ValueError as error:
        if type(error) is ValueError:
            error.args = (with_flags(str(error)),)
        raise
