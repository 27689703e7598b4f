"""A table with a row for each image."""

import codecs
import functools
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, get_args

from minddata.core.arguments import checked, one_of, optional, text
from minddata.datasets.iteration.node import column_names
from minddata.datasets.listing.classes import Classes, aligned_with_train, train_sibling
from minddata.datasets.listing.tables.cells import WantedColumns, as_text
from minddata.datasets.listing.tables.joined import JoinedTables, is_multi_hot
from minddata.datasets.listing.tables.labels import Labels, labels_in_columns
from minddata.datasets.listing.tables.locating import TABLE_ENDINGS, tables_in, tables_named
from minddata.datasets.listing.tables.objects import TableObjects, usual_box_format
from minddata.datasets.listing.tables.reach import DOWNLOAD_SECONDS, REQUESTS_PER_HOST, Reach
from minddata.datasets.listing.tables.urls import without_query
from minddata.datasets.listing.tables.values import as_texts, other_column
from minddata.datasets.samplers.builtin import Shuffle
from minddata.datasets.sources.base import (
    IndexedDataset,
    check_class_indexing,
    decoded,
)
from minddata.datasets.sources.mask_labels import checked_colours, checked_label_map
from minddata.datasets.sources.openers import Flags, opens
from minddata.datasets.sources.table_columns import (
    BoxColumns,
    ColumnGroup,
    FilesColumn,
    ImageFiles,
    LabelColumn,
    MaskColumn,
    ValuesColumn,
)
from minddata.datasets.sources.table_rows import TableRows, TableSource
from minddata.formats.locations import open_folder, split_query
from minddata.formats.storage import Location
from minddata.transforms.annotations.boxes import BoxFormat

_MASK_NAME = re.compile(r"(?i)(?<![a-z])(mask|label|annotation|seg|segmentation)(s|maps?)?(?![a-z])")
"""What people call a column of masks. Any other column of images may hold photos."""
_PART_NUMBER = re.compile(r"(?<=-)\d+-of-\d+[^./]*(?=\.\w+$)|\{\d+\.\.\d+\}(?=[^/]*$)")
"""The numbering in val-00000-of-00001.parquet or val-{0..3}.csv. The training split's may differ."""


class TableDataset(IndexedDataset):
    """Columns `image`, `label` if there is one, and then `columns`, from CSV, TSV, JSON Lines or Parquet.

    `table` is a file, a folder, a pattern or a URL. The cells of `image` are the files' bytes, or their paths from
    `root`, by default the table's folder, with or without the extension. `label` names one column or several, by
    default the one called "label". With `label_separator` a cell holds any number of labels. Beside train.csv, val.csv
    or test.csv takes its class numbers from train.csv.

    A `label` of images gives `mask` instead, with `colors` and `label_map` as for `SegmentationDataset`. A `label` of
    Hugging Face's objects gives `boxes` and `labels`; `box_format` says how the table holds them, by default as "xywh".

    A cell may be a whole http(s) URL. It is downloaded within `download_timeout` seconds, with at most
    `requests_per_host` under way to one host, and from a public address unless `allow_private`. With `root`, paths
    must stay in that folder. Without it, a table of URLs reaches no local file.
    """

    def __init__(
        self,
        table: Location,
        root: Location | None = None,
        *,
        image: str = "image",
        label: str | Sequence[str] | None = None,
        label_separator: str | None = None,
        columns: str | Sequence[str] = (),
        encoding: str = "utf-8-sig",
        class_indexing: Mapping[str, int] | None = None,
        box_format: BoxFormat | None = None,
        colors: Mapping[Sequence[int], int] | Sequence[Sequence[int]] | None = None,
        label_map: Mapping[int, int] | None = None,
        allow_private: bool = False,
        download_timeout: float = DOWNLOAD_SECONDS,
        requests_per_host: int = REQUESTS_PER_HOST,
        shuffle: bool | Shuffle | None = None,
        sampler: Any = None,
        num_samples: int | None = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        decode: bool = False,
    ) -> None:
        labels, others = (column_names("TableDataset", names) if names else () for names in (label, columns))
        wanted = WantedColumns(checked("image", image, text), [*labels, *others], optional=[] if labels else ["label"])
        folder, names = tables_named(os.fspath(table))
        rows = JoinedTables(folder, names, wanted, checked("encoding", encoding, text_encoding))
        folder = folder if root is None else open_folder(root)
        reach = Reach(
            folder, root is not None, rows.has_urls(image), allow_private, download_timeout, requests_per_host
        )
        separator, given = (
            checked("label_separator", label_separator, optional(text)),
            check_class_indexing(class_indexing),
        )
        box_format = checked("box_format", box_format, optional(one_of(get_args(BoxFormat))))
        colours = checked("colors", colors, optional(checked_colours))
        label_map = checked("label_map", label_map, optional(checked_label_map))
        masks = functools.partial(MaskColumn, colours=colours, label_map=label_map)
        column = (label if isinstance(label, str) else None) if label else "label"
        column_groups: list[ColumnGroup] = []
        own: Labels | TableObjects | None = None
        if column is None:
            if separator or given:
                raise ValueError("TableDataset: label_separator and class_indexing are for one column of labels")
            own = labels_in_columns(list(map(rows.column, labels)))
        elif rows.groups(column) or (not given and rows.holds_images(column)):
            column_groups.append(masks("mask", ImageFiles(rows, column, reach, "mask")))
        else:
            own = rows.labels(column, separator, given)
        found = own
        if column and own and not given and not rows.states_numbers(column, own):
            found = _with_train_numbers(os.fspath(table), rows, own, image, column, separator, encoding)
        if isinstance(found, TableObjects):
            column_groups.append(BoxColumns(found, box_format or usual_box_format(found.boxes, rows.file(0))))
        elif box_format:
            raise ValueError('TableDataset: box_format is for a label that holds objects, as in label="objects"')
        elif found:
            column_groups.append(LabelColumn(found))
        column_groups += [_further_column(rows, name, image, reach, masks) for name in others]
        if (colours or label_map) and not any(isinstance(group, MaskColumn) for group in column_groups):
            raise ValueError('TableDataset: colors and label_map are for a label of masks, as in label="annotation"')
        source = TableSource(rows, ImageFiles(rows, image, reach), column_groups, found, own)
        source.has_given_classes = bool(given)
        rows.forget_cells()
        node = TableRows(source, own, column, separator, given, [name for name in others if name != image])
        super().__init__(decoded(node, decode), num_samples, None, shuffle, sampler, num_shards, shard_id)


def _further_column(
    rows: JoinedTables, name: str, image: str, reach: Reach, masks: Callable[..., ColumnGroup]
) -> ColumnGroup:
    if name == image:
        column = rows.column(name)
        if reach.has_urls:
            column = column._replace(cells=[without_query(as_text(cell)) for cell in column.cells])
        return ValuesColumn(name, as_texts(column))
    if not rows.groups(name):
        return ValuesColumn(name, other_column(rows.column(name)))
    files = ImageFiles(rows, name, reach)
    return masks(name, files) if _MASK_NAME.search(name) else FilesColumn(name, files)


def _with_train_numbers(
    table: str,
    rows: JoinedTables,
    own: Labels | TableObjects,
    image: str,
    column: str,
    separator: str | None,
    encoding: str,
) -> Labels | TableObjects | None:
    def classes_at(path: str) -> Classes | None:
        path, query = split_query(path)
        folder, names = tables_named(_PART_NUMBER.sub("*", path) + "/" * split_query(table)[0].endswith("/") + query)
        train = JoinedTables(folder, names, WantedColumns(image, [], [column]), encoding).labels(column, separator, {})
        return train.classes if train else None

    if own.classes is None:
        return own
    classes = aligned_with_train(table, own.classes, train_sibling(table, classes_at))
    if classes == own.classes or (not is_multi_hot(own) and own.classes.items() <= classes.items()):
        return own._replace(classes=classes)
    return rows.labels(column, separator, classes)


def text_encoding(name: Any) -> str:
    try:
        return codecs.lookup(text(name)).name
    except LookupError:
        raise ValueError("must name a text encoding") from None


def _is_asked_for(path: str, flags: Flags) -> bool:
    """Whether to read the path as a table. A folder with one is just images, unless a flag or its name says so."""
    if not os.path.isdir(path):
        return "image_column" in flags
    is_meant = flags.keys() & {"image_column", "label_column", "column"} or path.rstrip("/").endswith(TABLE_ENDINGS)
    return bool(is_meant and tables_in(open_folder(path)))


@opens("a table", *TABLE_ENDINGS, is_asked_for=_is_asked_for)
def _from_flags(
    path: str,
    images: str | None = None,
    image_column: str = "image",
    label_column: Sequence[str] = (),
    label_separator: str | None = None,
    column: Sequence[str] = (),
    encoding: str = "utf-8-sig",
    class_indexing: Mapping[str, int] | None = None,
    box_format: BoxFormat | None = None,
    colors: Any = None,
    label_map: Any = None,
    allow_private: bool = False,
    download_timeout: float = DOWNLOAD_SECONDS,
    requests_per_host: int = REQUESTS_PER_HOST,
) -> TableDataset:
    label = label_column[0] if len(label_column) == 1 else label_column
    more: dict[str, Any] = {"label_separator": label_separator, "columns": column, "encoding": encoding}
    more |= {"box_format": box_format, "colors": colors, "label_map": label_map, "allow_private": allow_private}
    more |= {"download_timeout": download_timeout, "requests_per_host": requests_per_host}
    return TableDataset(
        path, images, image=image_column, label=label, class_indexing=class_indexing, shuffle=False, **more
    )
