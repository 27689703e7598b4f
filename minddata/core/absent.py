"""Errors that explain why a name from MindSpore or torchvision is missing here, and what to use instead."""

import importlib
import sys
from collections.abc import Mapping
from types import ModuleType
from typing import NoReturn


def _all(names: str, reason: str, ending: str = "") -> dict[str, str]:
    return dict.fromkeys((name + ending for name in names.split()), reason)


def _settings(names: str, reason: str) -> dict[str, str]:
    return {f"{verb}_{name}": reason for name in names.split() for verb in ("set", "get")}


IMAGES_ONLY = "minddata is for still images, with no audio, text or video"
NO_DEVICE = "minddata has no Ascend queue or offload. For Model.train and Model.eval, use dataset.to_mindspore()"
OWN_READER = "read these files in a class with __getitem__ and __len__, and pass that to GeneratorDataset"
NO_CALLBACKS = (
    "a pipeline has no callbacks and does not wait for the model. Change your callable's state between epochs"
)

PACKAGE = {
    **_all("audio text AudioBaseDataset TextBaseDataset", IMAGES_ONLY),
    **_all("CMUArctic GTZAN LJSpeech LibriTTS SpeechCommands Tedlium YesNo", IMAGES_ONLY, "Dataset"),
    **_all(
        "AGNews AmazonReview CLUE CSV CoNLL2000 DBpedia EnWik9 IMDB IWSLT2016 IWSLT2017 Multi30k PennTreebank SQuAD "
        "SST2 SogouNews TextFile UDPOS WikiText YahooAnswers YelpReview",
        IMAGES_ONLY,
        "Dataset",
    ),
    **_all(
        "Caltech101 Caltech256 CelebA Cityscapes DIV2K EMnist FakeImage Flickr Flowers102 Food101 KITTI LFW LSUN "
        "Omniglot PhotoTour Places365 QMnist Random RenderedSST2 SB SBU STL10 SUN397 SVHN Semeion TFRecord USPS "
        "WIDERFace",
        OWN_READER,
        "Dataset",
    ),
    **_all(
        "Batch BucketBatchByLength Concat Filter Map Mappable PaddedBatch Project Rename Repeat Shuffle Skip Source "
        "SyncWait Take UnionBase VisionBase Zip",
        "every step returns a plain minddata.Dataset",
        "Dataset",
    ),
    "KMnistDataset": "MnistDataset reads its files",
    "OBSMindDataset": "download the files, and use MindDataset",
    "TransferDataset": NO_DEVICE,
    "Schema": "give GeneratorDataset column_names and column_types",
    "dataloader": "use GeneratorDataset and batch",
    **_all("BuiltinSampler IterSampler samplers", "the samplers are in minddata itself, and any iterable is one too"),
    **_all("DictIterator TupleIterator", "create_dict_iterator and create_tuple_iterator make the iterators"),
    **_all("serialize deserialize show compare", "minddata.Recipe saves ops, and Dataset.explain shows a pipeline"),
    **_all("DSCallback WaitedDSCallback callback sync_wait_for_dataset", NO_CALLBACKS),
    **_all("DebugHook debug", "Dataset.explain and Dataset.profile show what a pipeline does"),
    **_all("LineReader utils", "its helpers have no counterpart"),
    **_all("set_seed get_seed", "it is in minddata.config"),
    **_all("GraphData Graph InMemoryGraphDataset ArgoverseDataset", "minddata is for still images, with no graphs"),
    "ImageFolderDatasetV2": "since MindSpore 1.0 it is ImageFolderDataset",
}
CONFIG = {
    **_settings("video_backend", IMAGES_ONLY),
    **_settings("auto_offload sending_batches", NO_DEVICE),
    **_settings("debug_mode", "use set_num_parallel_workers(1) and set_optimize('off')"),
    **_settings(
        "auto_num_workers autotune_interval callback_timeout dynamic_shape enable_autotune enable_watchdog "
        "fast_recovery iterator_mode monitor_sampling_interval multiprocessing_start_method "
        "multiprocessing_timeout_interval",
        "it only tunes MindSpore's own engine, so leave the call out",
    ),
    "load": "call each setting's own function",
}
DATASET = {
    **_all("device_que send recv to_device input_indexs create_ir_tree", NO_DEVICE),
    **_all("sync_wait sync_update disable_sync is_sync get_sync_notifiers", NO_CALLBACKS),
    **_all("build_vocab build_sentencepiece_vocab", IMAGES_ONLY),
    **_all("set_init_step get_init_step", "resume with an iterator's state_dict and load_state_dict"),
    **_all("is_shuffled is_sharded", "explain() shows the sampler"),
    "bucket_batch_by_length": "use padded_batch, or GeneratorDataset's batch_sampler",
    "save": "minddata reads MindRecord but does not write it. minddata.preprocess writes prepared tensors",
    "to_json": "minddata.Recipe saves ops",
    "set_dataset_size": "give the source or its sampler a __len__, or use take",
    **_all("set_dynamic_columns dynamic_min_max_shapes", NO_DEVICE),
}
OPS = {
    **_all(
        "DecodeVideo VideoDecoder read_video read_video_timestamps",
        "minddata works on still images, with no video and no Ascend decoder. Read the frames with PyAV or OpenCV",
    ),
    "not_random": "no function needs that mark here, so leave it out",
    "Plugin": "call the library from a function, and put that among the ops",
    **_all("TensorOperation ImageTensorOperation PyTensorOperation", "any callable is an op, with no base class"),
    **_all("py_transforms_util validators", "it is internal to MindSpore. Call the ops, which check their arguments"),
    "ComposeOp": "since MindSpore 1.0 it is transforms.py_transforms.Compose, which goes into map without a call",
}
TRANSFORMS = {**OPS, "vision": "since MindSpore 1.0 it lies beside transforms, so import minddata.vision"}
LEGACY_MODULES = "c_transforms", "py_transforms"
ENGINE = {
    **PACKAGE,
    **_all(
        "datasets datasets_vision datasets_user_defined datasets_standard_format iterators",
        "import its names from minddata itself",
    ),
}

_by_owner: dict[str, Mapping[str, str]] = {
    "minddata": PACKAGE,
    "minddata.config": CONFIG,
    "minddata.engine": ENGINE,
    "minddata.transforms": TRANSFORMS,
    "minddata.vision": OPS,
    **{f"minddata.{package}.{module}": OPS for package in ("transforms", "vision") for module in LEGACY_MODULES},
    "minddata.Dataset": DATASET,
}

TORCH_NAMES = {
    "ColorJitter": "use vision.RandomColorAdjust",
    "ToPILImage": "use vision.ToPIL",
    "Lambda": "put the function itself among the ops",
    "InterpolationMode": "use vision.Inter",
    "ImageFolder": "use minddata.ImageFolderDataset",
    "DataLoader": "use dataset.batch(n).to_torch(), which has its own workers",
}
TORCH_DATASET = {
    **_all("classes class_to_idx", "use get_class_indexing()"),
    **_all("state_dict load_state_dict", "it is a method of the iterator that create_tuple_iterator() makes"),
}
_torch_by_owner = {
    **dict.fromkeys(["minddata", "minddata.transforms", "minddata.vision"], TORCH_NAMES),
    "minddata.Dataset": TORCH_DATASET,
}


def _explanation(owner: str, name: str) -> str | None:
    if reason := _torch_by_owner.get(owner, {}).get(name):
        return f"PyTorch's {name} is not offered in {owner}: {reason}. See docs/torchvision.md"
    reason = _by_owner.get(owner, {}).get(name)
    return reason and f"MindSpore's {name} is not offered in {owner}: {reason}. See docs/mindspore.md"


def no_attribute(owner: str, name: str) -> NoReturn:
    """Raise the error for a missing attribute. `owner` is a module's name, or "minddata.Dataset"."""
    raise AttributeError(_explanation(owner, name) or f"{owner!r} has no attribute {name!r}")


def legacy_module(package: str, name: str) -> ModuleType:
    """Import one of MindSpore 1.x's modules on first use. `transforms` and `vision` call this from `__getattr__`."""
    if name not in LEGACY_MODULES:
        no_attribute(package, name)
    return importlib.import_module(f"{package}.{name}")


class _Importer:
    """Explains a failed `from minddata import X`.

    Python drops the `AttributeError`'s text there, but then looks for a module X, and that search reaches this class.
    """

    @staticmethod
    def find_spec(module: str, *_: object) -> None:
        owner, _dot, name = module.rpartition(".")
        if explanation := _explanation(owner, name):
            raise ModuleNotFoundError(explanation)


def explain_imports() -> None:
    """Make the import of a missing name say why it fails."""
    sys.meta_path.append(_Importer)
