"""Stop in the middle of an epoch, and go on from there with the same bytes.

python datasets/resume.py
"""

import json
from pathlib import Path

import minddata as md
from minddata import vision

SAMPLES = Path(__file__).parent.parent / "samples"


def batches():
    return md.ImageFolderDataset(SAMPLES).map(vision.RandomCropDecodeResize(64)).batch(2).create_tuple_iterator()


running = batches()
next(running), next(running)
checkpoint = json.dumps(running.state_dict())
print("saved", checkpoint)

resumed = batches()
resumed.load_state_dict(json.loads(checkpoint))
for (images, _), (again, _) in zip(running, resumed, strict=True):
    print("the same bytes:", images.tobytes() == again.tobytes())
