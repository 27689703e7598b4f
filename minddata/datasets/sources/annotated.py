"""Keeping a photo's pixels in the frame that its annotations were drawn in.

Some tools annotate the pixels as stored, and others the photo turned upright by its orientation tag. In the first case
the tag is taken out of the bytes, so that whatever decodes them later leaves the pixels as they are.
"""

import re
from collections.abc import Sequence

import numpy as np

from minddata import codecs
from minddata.codecs.orientation import upright_size
from minddata.core.arguments import boolean, checked, optional
from minddata.core.errors import BadFileError, DataError
from minddata.core.spec import TensorSpec
from minddata.core.stages import Size
from minddata.core.types import Array
from minddata.datasets.sources.source import Decrypt, FileSource, read_file
from minddata.engine.plan.canvas import Encoded
from minddata.engine.plan.values import File, bytes_of
from minddata.transforms.annotations.targets import factor_between

BOXES, LABELS = TensorSpec("float32", (None, 4)), TensorSpec("int32", (None,))
INSTANCES = TensorSpec("uint8", (None, None, None))
CORNERS = TensorSpec("float32", (None, 4, 2))
COUNTS = TensorSpec("uint32", (None, 1))
"""How MindSpore gives a whole number for each object."""
FILE_NAME = {"_meta-filename": TensorSpec(None, ())}
"""The column that `extra_metadata` adds."""
EXIF_SEGMENT = re.compile(rb"(?<=\xff\xe1..)Exif(?=\0)", re.DOTALL)
UPRIGHT_BY_FLAG = {None: None, "upright": True, "stored": False}
"""The command line's --orientation as `apply_orientation`."""


class AnnotatedPhotos(FileSource):
    """A source of annotated photos. `sizes[index]` is the size that a photo was annotated at, if that is known.

    `apply_orientation` says whether the annotations are of upright photos. With None, their sizes tell.
    A photo is a bad sample if it does not fit its annotations, or if its orientation stays in doubt.
    """

    def __init__(self, sizes: Sequence[Size | None], decrypt: Decrypt | None, apply_orientation: bool | None) -> None:
        self._sizes, self.decrypt = sizes, decrypt
        self._upright = checked("apply_orientation", apply_orientation, optional(boolean))

    def __len__(self) -> int:
        return len(self._sizes)

    def made_from(self, index: int) -> tuple[Sequence[str], object] | None:
        files, annotations = self._annotations(index)
        return None if self.decrypt else ([self.path(index), *files], (annotations, self._sizes[index], self._upright))

    def _annotations(self, index: int) -> tuple[Sequence[str], object]:
        """The row's annotation files, and a picklable value of its other annotations. Both go into `made_from`."""
        raise NotImplementedError

    def photo(self, index: int, data: File, *, has_annotations: bool = True) -> File:
        if (header := _header(data)) is None:
            return data
        annotated = self._sizes[index]
        if not has_annotations:  # Without annotations, either orientation will do.
            return data if self._is_upright(header, annotated) else _untagged(bytes_of(data))
        photo, size = self._in_frame(data, header, annotated)
        if annotated and annotated != size:
            raise BadFileError(
                f"its annotations are for {_shown(annotated)}, but the image is {_shown(size)} (width x height). Use "
                "the image that was annotated, or correct the size in the annotations"
            )
        return photo

    def photo_and_mask(self, index: int, data: File, mask_path: str) -> tuple[File, Array]:
        mask, header = read_file(mask_path, self.decrypt), _header(data)
        if not (header and (mask_header := _header(mask))):
            return data, mask
        annotated = _upright_size(mask_header)
        if mask_header.orientation == 1:
            photo, size = self._in_frame(data, header, annotated)
        else:  # A mask with a tag of its own is turned upright along with its photo.
            photo, size = data, _upright_size(header)
        if annotated != size:
            sizes = f"{_shown(annotated)}, but {self.path(index)} is {_shown(size)} (width x height)"
            raise BadFileError(f"this mask is {sizes}. Use the image that it was drawn on", file=mask_path)
        return photo, mask

    def photo_and_target(self, index: int, data: File, target_path: str) -> tuple[File, Array]:
        """Like `photo_and_mask`, but the target's sides may be a whole multiple of the photo's."""
        target, header = read_file(target_path, self.decrypt), _header(data)
        if not (header and (target_header := _header(target))):
            return data, target
        large, photo, size = _upright_size(target_header), data, _upright_size(header)
        if target_header.orientation == 1:
            factor = max(max(large) // max(size), 1)
            photo, size = self._in_frame(data, header, (large[0] // factor, large[1] // factor))
        if not factor_between(size, large):
            raise BadFileError(
                f"this target is {_shown(large)}, which is no whole multiple of the {_shown(size)} (width x height) of "
                f"{self.path(index)}. Crop or resize one of them to fit the other",
                file=target_path,
            )
        return photo, target

    def _in_frame(self, data: File, header: codecs.Header, annotated_size: Size | None) -> tuple[File, Size]:
        """The photo, upright or as stored, and the size that it decodes to."""
        stored, upright = (header.height, header.width), _upright_size(header)
        is_upright = self._is_upright(header, annotated_size)
        if is_upright is None and annotated_size in (None, stored):
            raise BadFileError(
                "it has an orientation tag, and its size does not tell whether it was annotated upright or as stored. "
                "Say which with apply_orientation=True or False"
            )
        return (data, upright) if is_upright else (_untagged(bytes_of(data)), stored)

    def _is_upright(self, header: codecs.Header, annotated_size: Size | None) -> bool | None:
        """Whether the photo was annotated upright. None if neither the user nor the sizes tell."""
        if header.orientation == 1:
            return True
        if self._upright is not None:
            return bool(self._upright)
        stored, upright = (header.height, header.width), _upright_size(header)
        return annotated_size == upright if upright != stored and annotated_size in (upright, stored) else None


def keypoints_spec(joints: int) -> TensorSpec:
    return TensorSpec("float32", (None, joints, 3))


def decoded_size(data: File) -> Size:
    return _upright_size(_header(data) or codecs.probe(bytes_of(data)))


def _upright_size(header: codecs.Header) -> Size:
    return upright_size(header.height, header.width, header.orientation)


def _shown(size: Size) -> str:
    return f"{size[1]} x {size[0]}"


def _header(data: File) -> codecs.Header | None:
    if isinstance(data, Encoded) and data.height:
        return codecs.Header("jpeg", data.height, data.width, data.orientation)
    try:
        return codecs.probe(bytes_of(data))
    except DataError:
        return None  # Decoding will say what is wrong.


def _untagged(data: Array) -> Array:
    hidden = np.frombuffer(EXIF_SEGMENT.sub(b"None", data.tobytes(), count=1), np.uint8)
    if (header := _header(hidden)) and header.format == "jpeg" and header.orientation == 1:
        return hidden
    mode = "rgba" if codecs.probe(data).has_alpha else "rgb"  # What becomes of transparency is for `Decode` to say.
    return codecs.encode_png(codecs.decode(data, mode=mode, apply_orientation=False), 1)
