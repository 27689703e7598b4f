"""What sets each image processor of transformers 5 apart: a row for each."""

from typing import Any, NamedTuple

from minddata.recipes.pretrained.steps import IMAGENET

STRETCH = {"height", "width"}
SHORT_SIDE = {"shortest_edge"}
LONG_SIDE = {"longest_edge"}
CAPPED = {"shortest_edge", "longest_edge"}
FITTED = {"max_height", "max_width"}


class Processor(NamedTuple):
    model_types: tuple[str, ...]
    """The model types that use this processor if their configuration names none."""
    defaults: dict[str, Any]
    """Every field that the processor takes, with its default."""
    refused: tuple[str, ...] = ()
    """Fields that must be off. Mostly, transformers accepts them and then does not do what they say."""
    sizes: tuple[set[str], ...] = (STRETCH, SHORT_SIDE, CAPPED, FITTED)
    """The keys that its `size` may have."""
    has_mask: bool = False
    """Whether it gives a `pixel_mask` when it pads."""


_ANY = {
    **dict.fromkeys(["do_resize", "do_rescale", "do_normalize", "default_to_square"], True),
    **dict.fromkeys(["do_convert_rgb", "do_center_crop", "do_pad"], False),
    **dict.fromkeys(["crop_size", "pad_size"]),
    **dict.fromkeys(["image_mean", "image_std"], 0.5),
    "resample": 3,
    "rescale_factor": 1 / 255,
}
_IMAGENET = {**_ANY, "resample": 2, "image_mean": IMAGENET[0], "image_std": IMAGENET[1]}
_OPENAI = {
    **_ANY,
    "do_convert_rgb": True,
    "image_mean": (0.48145466, 0.4578275, 0.40821073),
    "image_std": (0.26862954, 0.26130258, 0.27577711),
}
_CROPPED = {"default_to_square": False, "do_center_crop": True, "size": {"shortest_edge": 224}, "crop_size": 224}
_DETR = {
    **_IMAGENET,
    "size": {"shortest_edge": 800, "longest_edge": 1333},
    "max_size": 1333,
    "default_to_square": False,
    "do_pad": True,
    "pad_and_return_pixel_mask": True,
}
_DETECTOR: dict[str, Any] = {"refused": ("do_center_crop",), "sizes": (STRETCH, CAPPED, FITTED), "has_mask": True}
_LABELS = dict.fromkeys(["do_reduce_labels", "reduce_labels"], False)
"""`reduce_labels` is an older spelling of `do_reduce_labels`."""

PROCESSORS = {
    "ViT": Processor(
        ("vit", "vit_mae", "vit_msn", "swin", "swinv2", "swiftformer", "dinat", "ijepa"),
        {**_ANY, "resample": 2, "size": (224, 224)},
    ),
    "DeiT": Processor(("deit",), {**_ANY, "size": (256, 256), "do_center_crop": True, "crop_size": 224}),
    "ConvNext": Processor(
        ("convnext", "convnextv2", "resnet", "regnet", "cvt"),
        {**_ANY, "size": {"shortest_edge": 384}, "default_to_square": False, "crop_pct": 0.875},
        refused=("do_pad",),
        sizes=(SHORT_SIDE,),
    ),
    "Bit": Processor(("bit", "dinov2", "focalnet", "hiera"), {**_OPENAI, **_CROPPED}),
    "CLIP": Processor(("clip",), {**_OPENAI, **_CROPPED, "use_square_size": False}, refused=("use_square_size",)),
    "Siglip": Processor(("siglip",), {**_ANY, "size": (224, 224), "default_to_square": False, "do_convert_rgb": True}),
    # Some of BLIP's checkpoints hold a size_divisor, which its processor has never read.
    "Blip": Processor(("blip", "blip-2", "instructblip"), {**_OPENAI, "size": (384, 384), "size_divisor": None}),
    "Beit": Processor(
        ("beit", "data2vec-vision"), {**_ANY, **_LABELS, "size": (224, 224), "crop_size": 224}, refused=("do_pad",)
    ),
    "MobileNetV2": Processor(
        ("mobilenet_v2",),
        {**_ANY, **_LABELS, **_CROPPED, "size": {"shortest_edge": 256}, "resample": 2},
        refused=("do_pad",),
    ),
    "MobileViT": Processor(
        ("mobilevit", "mobilevitv2"),
        {**_ANY, **_LABELS, **_CROPPED, "crop_size": 256, "do_normalize": False, "do_flip_channel_order": True},
        refused=("do_normalize", "do_pad"),
    ),
    "EfficientNet": Processor(
        ("efficientnet", "align"),
        {**_ANY, "size": (346, 346), "crop_size": 289, "rescale_offset": False, "include_top": True},
        refused=("do_pad",),
    ),
    "DINOv3ViT": Processor(("dinov3_vit",), {**_IMAGENET, "size": (224, 224)}, refused=("do_center_crop", "do_pad")),
    "Segformer": Processor(
        ("segformer", "upernet"), {**_IMAGENET, **_LABELS, "size": (512, 512)}, refused=("do_center_crop", "do_pad")
    ),
    "DPT": Processor(
        ("dpt", "depth_anything"),
        {**_ANY, **_LABELS, "size": (384, 384), "keep_aspect_ratio": False, "ensure_multiple_of": 1}
        | {"size_divisor": None},
        refused=("do_center_crop", "pad_size"),
        sizes=(STRETCH,),
    ),
    "Sam": Processor(
        ("sam", "sam_hq"),
        {**_IMAGENET, "size": {"longest_edge": 1024}, "do_convert_rgb": True, "do_pad": True, "pad_size": 1024}
        | dict.fromkeys(["mask_size", "mask_pad_size"]),
        sizes=(LONG_SIDE,),
    ),
    "Detr": Processor(("detr", "table-transformer"), _DETR, **_DETECTOR),
    "Yolos": Processor(("yolos",), _DETR, **_DETECTOR),
    "RTDetr": Processor(
        ("rt_detr", "deimv2"),
        {**_IMAGENET, "size": (640, 640), "default_to_square": False, "do_normalize": False},
        **_DETECTOR,
    ),
}
