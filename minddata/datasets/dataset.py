"""The methods that every dataset has. Each checks its arguments and adds a node."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn, Self, SupportsIndex, get_args

import numpy as np

from minddata.core import config
from minddata.core.absent import no_attribute
from minddata.core.arguments import boolean, checked, integer, number, one_of, optional, sequence, text
from minddata.core.composite import as_ops
from minddata.core.transform import Transform
from minddata.core.types import Array
from minddata.datasets.description import described
from minddata.datasets.indexing import numbered, row_at
from minddata.datasets.inspection import explained, first_specs, profiled
from minddata.datasets.iteration.iterators import DatasetIterator, OnePass
from minddata.datasets.iteration.node import Node
from minddata.datasets.iteration.passes import Pass
from minddata.datasets.iteration.position import Position
from minddata.datasets.iteration.progress import Progress
from minddata.datasets.iteration.spans import Span
from minddata.datasets.options import DatasetCache, cached, check_workers
from minddata.datasets.samplers.builtin import as_sampler
from minddata.datasets.steps.augment import augmented
from minddata.datasets.steps.batch import Batch, BatchInfo, batch_length_is_unsure, batch_size_of
from minddata.datasets.steps.box_format import with_box_format
from minddata.datasets.steps.by_aspect import Fit, Fitting, batched_by_aspect, checked_sizes
from minddata.datasets.steps.cache import Cache
from minddata.datasets.steps.classes import class_count, class_indexing_of
from minddata.datasets.steps.columns import Columns, Project, Rename
from minddata.datasets.steps.combine import Concat, Zip
from minddata.datasets.steps.copy_paste import CopyPaste
from minddata.datasets.steps.edited_batch import MappedBatch, PaddedBatch, PadInfo
from minddata.datasets.steps.filter import Filter
from minddata.datasets.steps.indexed import tell_samplers_the_epoch
from minddata.datasets.steps.meaning import WithRoles, mapped
from minddata.datasets.steps.mixing import counting_cuts
from minddata.datasets.steps.mixup import Mixup
from minddata.datasets.steps.mosaic import Mosaic
from minddata.datasets.steps.order import Repeated, Shuffled, Skip, Take, repeat_count_of
from minddata.datasets.steps.padded_images import PaddedImages
from minddata.datasets.steps.paths import WithPath
from minddata.datasets.steps.resampling import (
    balanced,
    labels_of,
    repeat_augmented,
    with_sampler_added,
    with_sampler_replaced,
)
from minddata.datasets.steps.split import folds, split
from minddata.datasets.steps.tiles import tiled
from minddata.engine.profile import Profile
from minddata.transforms.geometry.tiles import Tiles

if TYPE_CHECKING:
    from minddata.datasets.adapters.pytorch import TorchLoader
    from minddata.datasets.preview.result import Preview

ROWS_IN_AN_ESTIMATE = 10


class Dataset:
    """Rows of named columns. A step returns a new dataset, and reads nothing until that is iterated."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._progress = Progress()
        self._counted: int | None = None
        self._numbered: Node | None = None

    if not TYPE_CHECKING:  # A type checker would take every misspelt name for one that exists.

        def __getattr__(self, name):
            no_attribute("minddata.Dataset", name)

        def __getattribute__(self, name):
            # MindSpore and other loaders would index whatever has this attribute, and so lose the dataset's shuffle.
            # `data[i]` does not come here, because Python looks that method up on the class.
            if name == "__getitem__" and type(self).__getitem__ is Dataset.__getitem__:
                raise AttributeError(name)
            return object.__getattribute__(self, name)

    def __repr__(self) -> str:
        return described(type(self).__name__, self._node, self._counted).text()

    def _repr_html_(self) -> str:
        return described(type(self).__name__, self._node, self._counted).html()

    def __getitem__(self, index: SupportsIndex) -> list[Any]:
        """The row at this place before any shuffle. Random ops draw anew in each call, and no loop is affected."""
        self._numbered = self._numbered or numbered(self._node)
        return row_at(self._numbered, index, self._progress.epoch)

    def __getitems__(self, indices: object) -> NoReturn:
        """Refuse PyTorch's DataLoader, which calls this in place of `data[i]`."""
        raise TypeError(
            "a DataLoader would take these rows one by one, and without their shuffle. Use data.batch(n).to_torch(), "
            "and split or take in place of a Subset"
        )

    def __array__(self, *_: object, **__: object) -> NoReturn:
        """Without this, NumPy would take a dataset for a list, and run an epoch to fill an array."""
        raise TypeError("a dataset is not an array. Loop over it, or take its labels()")

    def __copy__(self) -> Self:
        duplicate = object.__new__(type(self))
        duplicate.__dict__.update(vars(self), _progress=self._progress.copy())
        return duplicate

    def _then(self, node: Node) -> "Dataset":
        dataset = Dataset(node)
        dataset._progress = self._progress.for_next_step()
        return dataset

    def _become(self, node: Node) -> None:
        self._node, self._counted, self._numbered = node, None, None

    def map(
        self,
        operations: Callable[..., Any] | Sequence[Callable[..., Any]],
        input_columns: Columns | None = None,
        output_columns: Columns | None = None,
        num_parallel_workers: int | None = None,
        *,
        python_multiprocessing: bool = False,
        cache: DatasetCache | None = None,
        max_rowsize: Any = None,
        offload: bool | None = None,
        column_order: Columns | None = None,
    ) -> "Dataset":
        """Run ops and callables on columns: by default, the first one. `column_order` is a `project` after that."""
        ops, workers = checked("operations", operations, as_ops), check_workers(num_parallel_workers)
        node = cached(mapped(self._node, ops, input_columns, output_columns, workers, python_multiprocessing), cache)
        return self._then(node if column_order is None else Project(node, column_order))

    def augment(
        self,
        operations: Callable[..., Any] | Sequence[Callable[..., Any]],
        *,
        instances: str = "masks",
        stride: int = 1,
        min_visibility: float = 0.0,
        min_size: float = 0.0,
        mask_fill: float = 0,
        flip_pairs: Sequence[Sequence[int]] | None = None,
    ) -> "Dataset":
        """Decode, and run ops on the image together with the source's masks, boxes and keypoints: see `Together`.

        Each box is framed once, after all the ops. `flip_pairs` are by default the source's. Instances come as (n,
        height, width) "masks", or as one "map" with 0 for none and k + 1 for object k, in which smaller objects cover
        larger ones. Both forms are drawn with a pixel for each `stride` x `stride` of the image.
        """
        options = {"min_visibility": min_visibility, "min_size": min_size, "mask_fill": mask_fill}
        ops = checked("operations", operations, as_ops)
        node = counting_cuts(self._node, checked("min_visibility", min_visibility, number(0, 1)))
        return self._then(augmented(node, ops, instances, stride, flip_pairs=flip_pairs, **options))

    def mosaic(
        self,
        size: int | Sequence[int],
        prob: float = 1.0,
        *,
        scale: Sequence[float] = (1, 1),
        translate: float = 0,
        degrees: float = 0,
        until_epoch: int | None = None,
        min_visibility: float = 0.0,
        min_size: float = 0.0,
        fill_value: float | Sequence[float] = 114,
        mask_fill: int = 0,
    ) -> "Dataset":
        """With probability `prob`, join a row and three others around a random point, as YOLO's recipes do.

        Otherwise, and from epoch `until_epoch` on, the row is letterboxed. Both kinds of row are then scaled within
        `scale`, turned by up to `degrees`, moved by up to `translate` of a side, and cut to `size`.
        """
        options: dict[str, Any] = {"scale": scale, "translate": translate, "degrees": degrees}
        options |= {"min_visibility": min_visibility, "min_size": min_size, "mask_fill": mask_fill}
        return self._then(Mosaic(self._node, size, prob, until_epoch=until_epoch, fill_value=fill_value, **options))

    def mixup(self, prob: float) -> "Dataset":
        """With probability `prob`, blend a row's image about equally with another's, and keep the objects of both."""
        return self._then(Mixup(self._node, prob))

    def copy_paste(self, prob: float) -> "Dataset":
        """With probability `prob`, paste some of another row's instances onto a row. They hide what lies beneath."""
        return self._then(CopyPaste(self._node, prob))

    def tiles(
        self,
        size: int | Sequence[int],
        *,
        overlap: int | Sequence[int] = 0,
        min_visibility: float = 0.0,
        min_size: float = 0.0,
        mask_fill: float = 0,
    ) -> "Dataset":
        """A row for each tile that `vision.Tiles` cuts, with its part of the masks, boxes and keypoints.

        It reads each image's header at once, to count the tiles. The tiles are shuffled if the images were.
        """
        options = {"min_visibility": min_visibility, "min_size": min_size, "mask_fill": mask_fill}
        tiles = Tiles(size, overlap=overlap)
        return self._then(tiled(self._node, tiles, self._spans, **options))

    def batch(
        self,
        batch_size: int | Callable[[BatchInfo], int],
        drop_remainder: bool = False,
        num_parallel_workers: int | None = None,
        *,
        per_batch_map: Callable[..., Any] | None = None,
        input_columns: Columns | None = None,
        output_columns: Columns | None = None,
        python_multiprocessing: bool = False,
        max_rowsize: Any = None,
        ragged: bool | Columns = False,
        pad_info: PadInfo | None = None,
        box_format: str | None = None,
    ) -> "Dataset":
        """Stack rows. `per_batch_map` first gets a list of arrays for each input column, and a `BatchInfo`.

        The columns that `ragged` names come as lists instead. True names the columns that have a row for each object.
        `pad_info` is MindSpore 1.x's way to ask for `padded_batch`. `box_format` says how the boxes are to be written.
        """
        grouping = (
            with_box_format(self._node, box_format),
            batch_size,
            checked("drop_remainder", drop_remainder, boolean),
        )
        workers, columns = check_workers(num_parallel_workers), (input_columns, output_columns)
        if per_batch_map is not None and (ragged or pad_info is not None):
            raise ValueError("batch: ragged and pad_info do not go with per_batch_map")
        if per_batch_map is not None:
            return self._then(MappedBatch(*grouping, per_batch_map, *columns, workers, python_multiprocessing))
        if columns != (None, None):
            raise ValueError("batch: input_columns and output_columns are for per_batch_map, which is missing")
        if ragged and pad_info is not None:
            return self._then(PaddedImages(*grouping, pad_info, ragged))
        return self._then(Batch(*grouping, ragged) if pad_info is None else PaddedBatch(*grouping, pad_info))

    def padded_batch(
        self,
        batch_size: int | Callable[[BatchInfo], int],
        drop_remainder: bool = False,
        num_parallel_workers: int | None = None,
        pad_info: PadInfo | None = None,
        *,
        ragged: bool | Columns = False,
        pixel_mask: bool = False,
        box_format: str | None = None,
        targets: str | None = None,
    ) -> "Dataset":
        """Pad the end of each axis, then stack. `pad_info` is `{column: (shape, value)}`, or `{}` for all columns.

        None for a shape or a length pads to the largest in the batch. A row that is too large is refused, never cut.

        For detectors: `ragged` and `box_format` are as in `batch`, and all other columns are padded. `pixel_mask` adds
        a column that is True on each image's own pixels. `targets` names one column that takes the place of the ragged
        ones, with a dict of them for each row.
        """
        options = ragged, checked("pixel_mask", pixel_mask, boolean), checked("targets", targets, optional(text))
        if not any(options):
            return self.batch(
                batch_size, drop_remainder, num_parallel_workers, pad_info=pad_info, box_format=box_format
            )
        check_workers(num_parallel_workers)
        rows, drop_remainder = (
            with_box_format(self._node, box_format),
            checked("drop_remainder", drop_remainder, boolean),
        )
        return self._then(PaddedImages(rows, batch_size, drop_remainder, pad_info, *options))

    def batch_by_aspect(
        self,
        batch_size: int,
        sizes: Sequence[Sequence[int]],
        drop_remainder: bool = False,
        *,
        fit: Fit | None = None,
        fill_value: float | Sequence[float] = 114,
        operations: Callable[..., Any] | Sequence[Callable[..., Any]] = (),
        box_format: str | None = None,
        **options: Any,
    ) -> "Dataset":
        """Decode, fit each row to the (height, width) with the nearest aspect, and batch the rows of each size.

        `fit` is "crop", "random_crop" or "pad". By default images with annotations are padded, and others are cropped.
        `operations` run after the fit, and `options` are those of `augment`. It reads every image's header at once.
        """

        def augment(node: Node, ops: list[Transform]) -> Node:
            return Dataset(node).augment(ops, **options)._node

        # Check the options here, because rows without annotations never reach `augment`.
        inspect.signature(self.augment).bind((), **options)
        fit, ops = checked("fit", fit, optional(one_of(get_args(Fit)))), checked("operations", operations, as_ops)
        size, pairs = checked("batch_size", batch_size, integer(1)), checked("sizes", sizes, checked_sizes)
        drops, fitting = checked("drop_remainder", drop_remainder, boolean), Fitting(fit, fill_value, ops, augment)
        return self._then(batched_by_aspect(self._node, size, pairs, drops, fitting, box_format, self._spans))

    def shuffle(self, buffer_size: int) -> "Dataset":
        """Shuffle each stretch of `buffer_size` rows, anew in every epoch."""
        return self._then(Shuffled(self._node, checked("buffer_size", buffer_size, integer(1))))

    def repeat(self, count: int | None = None) -> "Dataset":
        """Go through the rows `count` times, or for ever, each time in a new order and with new draws."""
        return self._then(Repeated(self._node, checked("count", None if count == -1 else count, optional(integer(1)))))

    def take(self, count: int = -1) -> "Dataset":
        """The first `count` rows, or with -1 all."""
        return self._then(self._node if count == -1 else Take(self._node, checked("count", count, integer(0))))

    def skip(self, count: int) -> "Dataset":
        """All but the first `count` rows."""
        return self._then(Skip(self._node, checked("count", count, integer(0))))

    def filter(
        self,
        predicate: Callable[..., Any],
        input_columns: Columns | None = None,
        num_parallel_workers: int | None = None,
    ) -> "Dataset":
        """The rows for which `predicate` returns True. It gets the input columns: by default, all."""
        if not callable(predicate):
            raise TypeError(f"predicate must be callable, but is {predicate!r}")
        return self._then(Filter(self._node, predicate, input_columns, check_workers(num_parallel_workers)))

    def flat_map(self, func: Callable[..., "Dataset"]) -> "Dataset":
        """Join the datasets that `func` makes of each row's arrays. As in MindSpore, it runs at once."""
        uncounted = replace(self._progress.copy(), parent=None)
        rows = DatasetIterator(self._node, uncounted, num_epochs=1, output_numpy=True, as_dict=False)
        return self._then(Concat(*_nodes("flat_map: what func returns", [func(*row) for row in rows])))

    def concat(self, datasets: "Dataset | Sequence[Dataset]") -> "Dataset":
        """These rows, then those of the others, which have the same columns. Classes merge by name. Also `a + b`."""
        return self._then(Concat(self._node, *_nodes("concat: datasets", datasets)))

    __add__ = concat

    def zip(self, datasets: "Dataset | Sequence[Dataset]") -> "Dataset":
        """These columns and those of the others side by side, for as long as the shortest lasts."""
        return self._then(Zip(self._node, *_nodes("zip: datasets", datasets)))

    def project(self, columns: Columns) -> "Dataset":
        """Only these columns, in this order."""
        return self._then(Project(self._node, columns))

    def rename(self, input_columns: Columns, output_columns: Columns) -> "Dataset":
        return self._then(Rename(self._node, input_columns, output_columns))

    def split(
        self,
        sizes: Sequence[int] | Sequence[float],
        randomize: bool = True,
        *,
        seed: int = 0,
        stratify: str | None = None,
        group: str | None = None,
    ) -> tuple["Dataset", ...]:
        """Parts of these row counts or fractions. Rows are dealt by their names and `seed` alone.

        Each value of the column `stratify` has the same share in every part. Rows of one file stay together, and so do
        rows with one value of the column `group`, which makes the sizes approximate.
        """
        checked("sizes", sizes, sequence(number(0, above=True)))
        checked("randomize", randomize, boolean)
        columns = checked("stratify", stratify, optional(text)), checked("group", group, optional(text))
        seed = checked("seed", seed, integer(0, 2**64 - 1))
        parts = split(self._node, sizes, randomize, seed, self._spans, *columns)
        return tuple(map(self._then, parts))

    def folds(
        self, count: int, *, seed: int = 0, stratify: str | None = None, group: str | None = None
    ) -> list[tuple["Dataset", "Dataset"]]:
        """A (train, validation) pair for each fold. Every row is validated once, and rows are dealt as in `split`."""
        columns = checked("stratify", stratify, optional(text)), checked("group", group, optional(text))
        count, seed = checked("count", count, integer(2)), checked("seed", seed, integer(0, 2**64 - 1))
        pairs = folds(self._node, count, seed, self._spans, *columns)
        return [(self._then(train), self._then(validation)) for train, validation in pairs]

    def labels(self, column: str = "label") -> Array:
        """Each row's label before shuffling and sharding: in index order, which a sampler's weights refer to."""
        return labels_of(self._node, checked("column", column, text), self._spans)

    def balanced(self, column: str = "label") -> "Dataset":
        """Each class equally often, in a shuffled epoch of the same length. A row that comes again gets other draws."""
        return self._then(balanced(self._node, checked("column", column, text), self._spans))

    def repeat_augment(self, count: int = 3) -> "Dataset":
        """Rows in a random order, each `count` times in succession with other draws, in an epoch of the same length."""
        return self._then(repeat_augmented(self._node, checked("count", count, integer(1, 2**31))))

    def with_roles(
        self, *, box_format: str | None = None, flip_pairs: Sequence[Sequence[int]] | None = None, **roles: str | None
    ) -> "Dataset":
        """Say what columns are, as in `with_roles(pixels="image", where="boxes")`. None takes a role away.

        The roles are those of `Together`. Boxes are "xyxy" unless the source or `box_format` says otherwise.
        """
        return self._then(WithRoles(self._node, roles, box_format, flip_pairs))

    def with_path(self) -> "Dataset":
        """Add the column "path", which holds each row's file."""
        return self._then(WithPath(self._node))

    def apply(self, apply_func: Callable[["Dataset"], "Dataset"]) -> "Dataset":
        """`apply_func(self)`, for chaining."""
        result = apply_func(self)
        _nodes("apply: what apply_func returns", [result])
        return result

    def cache(self, max_bytes: int = 1 << 30, *, freeze: bool = False) -> "Dataset":
        """Keep the rows at this point in memory, up to `max_bytes`. Order and later random ops stay fresh.

        Anything random before it is refused, unless `freeze` says that every epoch is to get its first result.
        """
        max_bytes, freeze = checked("max_bytes", max_bytes, integer(0)), checked("freeze", freeze, boolean)
        return self._then(Cache(self._node, max_bytes, freeze))

    def add_sampler(self, new_sampler: Any) -> None:
        """Sample from the rows that this dataset now gives."""
        self._become(with_sampler_added(self._node, as_sampler(new_sampler)))

    def use_sampler(self, new_sampler: Any) -> None:
        """Replace the dataset's own sampler with this one."""
        self._become(with_sampler_replaced(self._node, as_sampler(new_sampler)))

    def set_epoch(self, epoch: int) -> None:
        """Set the epoch of the next pass over this dataset. A pass that runs to its end advances it by itself."""
        self._progress.set_epoch(checked("epoch", epoch, integer(0)))
        tell_samplers_the_epoch(self._node, epoch)

    def reset(self) -> None:
        """Accepted for MindSpore's sake. As there, it has no effect."""

    def create_tuple_iterator(
        self, columns: Columns | None = None, num_epochs: int = -1, output_numpy: bool = False, do_copy: bool = False
    ) -> DatasetIterator:
        """Rows as lists. What an iterator hands out is never written again, so `do_copy` has no effect."""
        node = self._node if columns is None else Project(self._node, columns)
        num_epochs = checked("num_epochs", num_epochs, integer(-1))
        return DatasetIterator(node, self._progress, num_epochs, output_numpy, as_dict=False)

    def create_dict_iterator(
        self, num_epochs: int = -1, output_numpy: bool = False, do_copy: bool = False
    ) -> DatasetIterator:
        """Rows as dicts by column name."""
        num_epochs = checked("num_epochs", num_epochs, integer(-1))
        return DatasetIterator(self._node, self._progress, num_epochs, output_numpy, as_dict=True)

    def __iter__(self) -> DatasetIterator:
        return OnePass(self._node, self._progress, num_epochs=1, output_numpy=False, as_dict=False)

    def to_torch(
        self, *, as_dict: bool = False, device: Any = None, exact: bool = False, shard: bool = True
    ) -> "TorchLoader":
        """A PyTorch DataLoader: tuples or dicts of torch tensors, and a new epoch in each loop.

        Under `torch.distributed` each rank gets an equal share, unless the source has shards or `shard` is False. With
        `exact`, no row is repeated to make the shares equal. With `device`, batches arrive there.
        """
        from minddata.datasets.adapters.pytorch import Samples, TorchLoader
        from minddata.datasets.adapters.torch_epochs import TorchEpochs

        flags = {"as_dict": as_dict, "exact": exact, "shard": shard}
        flags = {name: checked(name, value, boolean) for name, value in flags.items()}
        return TorchLoader(Samples(TorchEpochs(self._node, self._progress, device=device, **flags)))

    def to_mindspore(self) -> Any:
        """A MindSpore dataset of these rows, for `Model.train` and `Model.eval`. Each loop is a new epoch."""
        from minddata.datasets.adapters.mindspore import to_mindspore

        return to_mindspore(self)

    def get_dataset_size(self) -> int:
        """The rows in a pass. A generator or filter is run once to count them; skipped samples are not subtracted."""
        length = self._node.length() if self._counted is None else self._counted
        if length is None:
            length = self._pass().length()
            # A batch size that is a function may depend on the epoch, so that count is not kept.
            self._counted = None if self.get_batch_size() < 0 else length
        return length

    __len__ = get_dataset_size

    def __bool__(self) -> bool:
        return True

    def get_col_names(self) -> list[str]:
        return list(self._node.columns)

    def get_batch_size(self) -> int:
        """The last batch step's size: 1 if there is none, -1 if it is a function."""
        return batch_size_of(self._node)

    def get_repeat_count(self) -> int:
        """The last repeat step's count: 1 if there is none, -1 if it is endless."""
        return repeat_count_of(self._node)

    def get_class_indexing(self) -> dict[str, int]:
        """The class names and their labels."""
        return class_indexing_of(self._node)

    def num_classes(self) -> int | None:
        """The largest label plus one."""
        return class_count(self.get_class_indexing())

    def output_shapes(self, estimate: bool = False) -> list[list[int | None]]:
        """The first row's shapes. They come from the ops if those can tell, and otherwise that row is read.

        With `estimate`, a length that may differ from row to row is None.
        """
        specs = self._node.specs
        is_unknown = any(spec.shape is None or (None in spec.shape and not estimate) for spec in specs)
        if is_unknown or batch_length_is_unsure(self._node, of_any_batch=estimate):
            specs = first_specs(self._pass(), ROWS_IN_AN_ESTIMATE if estimate else 1)
        return [list(spec.shape or ()) for spec in specs]

    def output_types(self) -> list[np.dtype[Any]]:
        specs = self._node.specs
        if any(spec.dtype is None for spec in specs):
            specs = first_specs(self._pass(), 1)
        return [np.dtype(spec.dtype) for spec in specs]

    def explain(self) -> str:
        """Print, and return, each step with its result's dtype and shape, and whether the kernels take it."""
        print(explanation := explained(self._pass()))
        return explanation

    def preview(self, rows: int = 4, *, draws: int = 4, seed: int = 0, size: int = 160) -> "Preview":
        """Pictures of what each step makes of a few rows, which a notebook shows. No loop is affected.

        `seed` picks the rows and their draws. A random pipeline shows `draws` results for each, in tiles of `size`.
        """
        from minddata.datasets.preview.rows import preview_of

        return preview_of(self._node, self._progress.epoch, rows=rows, draws=draws, seed=seed, size=size)

    def profile(self, num_samples: int = 1000) -> Profile:
        """Time each stage on about that many samples, then print and return the result. The epoch does not move.

        Unless `optimize` is "off" it times the kernels, as a long job would use them.
        """
        checked("num_samples", num_samples, integer(1))
        print(profile := profiled(self._pass(), num_samples))
        return profile

    def _spans(self, node: Node) -> Iterator[Span]:
        return self._pass(node).spans()

    def _pass(self, node: Node | None = None) -> Pass:
        progress, on_error = self._progress, config.get_error_samples_mode()
        return Pass(node or self._node, Position(progress.seed(), progress.epoch, progress.turn()), on_error)


def _nodes(what: str, datasets: Any) -> list[Node]:
    datasets = datasets if isinstance(datasets, list | tuple) else [datasets]
    if not datasets or not all(isinstance(dataset, Dataset) for dataset in datasets):
        raise TypeError(f"{what} must be one dataset or more")
    return [dataset._node for dataset in datasets]


def zip_datasets(datasets: Sequence[Dataset]) -> Dataset:
    """The datasets' columns side by side, for as long as the shortest lasts."""
    nodes = _nodes("zip: datasets", datasets)
    return (datasets if isinstance(datasets, Dataset) else datasets[0])._then(Zip(*nodes))
