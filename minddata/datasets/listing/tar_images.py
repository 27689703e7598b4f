"""Which member of a sample is its image. Where the names do not tell, the shard is refused."""

import re
from collections import Counter
from collections.abc import Iterator

from minddata.datasets.listing.tar_samples import ROLE, SampleMember, TarSample, Wanted

_MASK_WORD = re.compile(
    r"(?<![a-z])(masks?|seg|segm|segmap|semseg|segmentations?|labels?|labelids|annotations?|gt|gtfine|trimaps?|depth)"
    r"(?![a-z])"
)
_IMAGE_WORD = re.compile(r"(?<![a-z])(images?|imgs?|jpegimages|leftimg8bit|rgb|colou?r|photos?|inputs?)(?![a-z])")
_JOINTS = re.compile(r"[-_./]+")
_IN_A_COMMAND = "In a command, --as-pictures makes a row of every image."


def names_mask(name: str) -> bool:
    """Whether a column's name or an extension has a word for a mask."""
    return bool(_MASK_WORD.search(name.lower()))


def with_images(samples: list[TarSample], wanted: Wanted) -> list[TarSample]:
    """A shard's samples, each with its `image` chosen.

    A sample gets none if its only image file is of a kind that others have beside their image, such as a mask.
    """
    if wanted.image is not None:
        return [sample._replace(image=wanted.image) for sample in samples]
    counts = Counter(extension for sample in samples for extension in sample.images())
    masks = {extension for extension in counts if extension in wanted.masks or names_mask(extension)}
    roles = {extension for extension, count in counts.items() if 2 * count > len(samples) and _is_role(extension)}
    chosen = [_image_of(sample, wanted, masks, roles) for sample in samples]
    further = {
        extension
        for sample, image in zip(samples, chosen, strict=True)
        for extension in sample.images()
        if image not in (None, extension)
    }
    for sample, image in zip(samples, chosen, strict=True):
        for extension, member in sample.images().items() if image is None else ():
            if extension not in further and extension not in wanted.masks:
                raise ValueError(
                    f"{member.name} is named as a mask is, and no image has the same name up to the first dot. If it "
                    f'is the image, give TarDataset columns={{"image": "{extension}"}}. {_IN_A_COMMAND}'
                )
    _check_keys([sample for sample, image in zip(samples, chosen, strict=True) if image])
    return [
        sample._replace(image=None if image in further and len(sample.images()) == 1 else image)
        for sample, image in zip(samples, chosen, strict=True)
    ]


def unused_images(sample: TarSample, wanted: Wanted) -> Iterator[SampleMember]:
    images = {} if wanted.reads_all_members and sample.image else sample.images()
    for extension, member in images.items():
        is_passed_over = wanted.image in images and not extension.endswith(f".{wanted.image}")
        if extension != sample.image and extension not in wanted.others and not is_passed_over:
            yield member


def _is_role(extension: str) -> bool:
    """Whether the extension is like "thumb.jpg", with a word for the member's purpose other than "image"."""
    middle = extension.rpartition(".")[0]
    return bool(ROLE.fullmatch(middle)) and not _IMAGE_WORD.search(middle)


def _image_of(sample: TarSample, wanted: Wanted, masks: set[str], roles: set[str]) -> str | None:
    """The extension of the sample's image, or None if it has none.

    `roles` are the extensions like "thumb.jpg" that most samples have. Such members are no samples of their own.
    """
    images = sample.images()
    candidates = [extension for extension in images if extension not in masks]
    if not candidates:
        return "npy" if "npy" in sample.members and "npy" not in wanted.masks and images else None
    if len(candidates) == 1 and not sample.is_guess:
        return candidates[0]
    image = min(candidates, key=lambda extension: "." in extension and extension in wanted.others)
    unasked = {extension for extension in candidates if extension != image and extension not in wanted.others}
    if sample.is_guess or (unasked and ("." in image or not unasked <= roles)):
        raise ValueError(
            f"the name of {images[image].name} agrees with another image's up to the first dot, so it is not clear "
            'which images are samples. Give TarDataset their extension, as in columns={"image": "jpg"}, or all that '
            f'follows the first dot, as in columns={{"image": "0.jpg", "next": "1.jpg"}}. {_IN_A_COMMAND}'
        )
    return image


def _check_keys(samples: list[TarSample]) -> None:
    """Refuse masks that WebDataset's keys would make separate samples, as a_mask.png beside a.jpg, or masks/a.png."""
    if not (masks := [sample for sample in samples if "cls" not in sample.members and names_mask(sample.key)]):
        return
    images = {_bare(sample.key, _IMAGE_WORD): sample for sample in samples if not names_mask(sample.key)}
    for mask in masks:
        if image := images.get(_bare(mask.key, _MASK_WORD)):
            name, other = (next(iter(sample.images().values())).name for sample in (mask, image))
            raise ValueError(
                f"{name} seems to be the mask of {other}, but their names differ before the first dot, so each would "
                "be a sample. Unpack them for SegmentationDataset. If both are images, give TarDataset their "
                f'extension, as in columns={{"image": "png"}}. {_IN_A_COMMAND}'
            )


def _bare(key: str, word: re.Pattern[str]) -> str:
    return _JOINTS.sub("/", word.sub("", key.lower())).strip("/")
