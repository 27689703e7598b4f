"""Tiny datasets in each source's own format."""

import json
import struct

import numpy as np
from PIL import Image

COCO_CATEGORIES = [
    {"id": 3, "name": "car", "supercategory": "vehicle"},
    {"id": 1, "name": "cat", "supercategory": "pet"},
]


def noise(seed, *shape):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def save_photo(path, seed=0, size=(16, 24), orientation=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    if orientation:
        exif[0x0112] = orientation
    Image.fromarray(noise(seed, *size, 3)).save(path, exif=exif)


def image_folder(root, counts=(4, 3, 3)):
    for label, count in enumerate(counts):
        for number in range(count):
            save_photo(root / f"class{label}" / f"{number}.png", label * 100 + number)
    return str(root)


def cifar(root, label_bytes, counts):
    """`counts` maps file names to numbers of records. Returns each file's records."""
    root.mkdir(exist_ok=True)
    files = {}
    for seed, (name, count) in enumerate(counts.items()):
        records = files[name] = noise(seed, count, label_bytes + 3072)
        records[:, :label_bytes] %= 10
        records.tofile(root / name)
    return files


def mnist(root, prefix, count):
    root.mkdir(exist_ok=True)
    images, labels = noise(count, count, 28, 28), noise(count + 1, count) % 10
    (root / f"{prefix}-images-idx3-ubyte").write_bytes(struct.pack(">4I", 2051, count, 28, 28) + images.tobytes())
    (root / f"{prefix}-labels-idx1-ubyte").write_bytes(struct.pack(">2I", 2049, count) + labels.tobytes())
    return images, labels


def coco_document(task):
    images = [{"id": 7, "file_name": "b.jpg"}, {"id": 2, "file_name": "a.jpg"}]
    things = [
        {"id": 11, "image_id": 2, "category_id": 3, "iscrowd": 0, "bbox": [1, 2, 3.5, 4], "area": 14},
        {"id": 12, "image_id": 7, "category_id": 1, "iscrowd": 0, "bbox": [5, 6, 7, 8], "area": 56},
        {"id": 10, "image_id": 2, "category_id": 1, "iscrowd": 1, "bbox": [0, 0, 2, 2], "area": 4},
    ]
    for number, thing in enumerate(things):
        if task == "Stuff":
            thing["segmentation"] = [[1, 2, 3, 4, 5, 6.5], [7, 8, 9, 10, 11, 12]][: 1 + number % 2]
            if thing["iscrowd"]:
                thing["segmentation"] = {"counts": [100, 4, 280], "size": [16, 24]}
        elif task == "Keypoint":
            thing.update(keypoints=[number, 2, 2, 0, 0, 0], num_keypoints=1)
        elif task == "Captioning":
            thing["caption"] = f"photo number {'I' * (number + 1)}"
    if task == "Panoptic":
        things = [
            {"image_id": image["id"], "segments_info": [t for t in things if t["image_id"] == image["id"]]}
            for image in images
        ]
    categories = [{**category, "isthing": 1} for category in COCO_CATEGORIES]
    return {"images": images, "annotations": things, "categories": categories}


def coco(root, document, orientation=None):
    for seed, image in enumerate(document["images"]):
        save_photo(root / "images" / image["file_name"], seed, orientation=orientation)
    (root / "annotations.json").write_text(json.dumps(document))
    return str(root / "images"), str(root / "annotations.json")


def voc_object(name, box, extra=""):
    corners = "".join(f"<{tag}>{v}</{tag}>" for tag, v in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True))
    return f"<object><name>{name}</name>{extra}<bndbox>{corners}</bndbox></object>"


VOC_OBJECTS = {
    "b": voc_object("dog", (2, 3, 10, 12), "<truncated>1</truncated><difficult>0</difficult>")
    + voc_object("cat", (1, 1, 5.5, 6), "<truncated>0</truncated><difficult>1</difficult>"),
    "a": voc_object("person", (4, 4, 20, 15)),
}


def voc(root, objects=VOC_OBJECTS, orientation=None, size=""):
    for folder in ("Annotations", "SegmentationClass", "ImageSets/Main", "ImageSets/Segmentation"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    for seed, (name, text) in enumerate(objects.items()):
        save_photo(root / "JPEGImages" / f"{name}.jpg", seed, orientation=orientation)
        mask = Image.fromarray(noise(seed, 16, 24) % 21).convert("P")
        mask.putpalette(noise(9, 768).tobytes())
        mask.save(root / "SegmentationClass" / f"{name}.png")
        (root / "Annotations" / f"{name}.xml").write_text(f"<annotation>{size}{text}</annotation>")
    for task in ("Main", "Segmentation"):
        (root / "ImageSets" / task / "train.txt").write_text("".join(f"{name}\n" for name in objects))
    return str(root)


def manifest(root):
    lines = []
    for seed, (usage, names) in enumerate(
        [("TRAIN", ["dog"]), ("train", ["dog", "cat"]), ("eval", ["ant"]), ("train", ["cat"]), ("inference", ["bee"])]
    ):
        save_photo(root / f"{seed}.jpg", seed)
        annotation = [{"type": "modelarts/image_classification", "name": name} for name in names]
        lines.append(json.dumps({"source": str(root / f"{seed}.jpg"), "usage": usage, "annotation": annotation}))
    (root / "data.manifest").write_text("\n".join(lines) + "\n")
    return str(root / "data.manifest")
