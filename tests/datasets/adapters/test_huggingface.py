import numpy as np
import pytest
from PIL import Image

import minddata as md
from minddata import vision
from tests.pipelines import SAMPLES

pytestmark = [pytest.mark.peers, pytest.mark.filterwarnings("ignore")]


def loader(**options):
    data = md.ImageFolderDataset(SAMPLES).map([vision.Decode(), vision.RandomResizedCrop(8), vision.ToTensor()])
    return data.rename(["image", "label"], ["pixel_values", "labels"]).batch(4).to_torch(as_dict=True, **options)


def train(folder, checkpoint=None):
    import transformers

    seen = []

    class Trainer(transformers.Trainer):
        def get_train_dataloader(self):
            return loader()

        def get_eval_dataloader(self, eval_dataset=None):
            return loader(exact=True)

        def training_step(self, model, inputs, *more):
            seen.append(inputs["pixel_values"].sum().item())
            return super().training_step(model, inputs, *more)

    transformers.set_seed(0)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    model = transformers.ViTForImageClassification(
        transformers.ViTConfig(image_size=8, patch_size=4, num_labels=9, **sizes)
    )
    arguments = transformers.TrainingArguments(
        folder, num_train_epochs=3, save_steps=2, use_cpu=True, report_to=[], disable_tqdm=True
    )
    trainer = Trainer(model, arguments, compute_metrics=lambda found: {"rows": len(found.label_ids)})
    trainer.train(checkpoint)
    return seen, trainer


def test_the_trainer_trains_evaluates_and_resumes(tmp_path):
    whole, trainer = train(tmp_path)
    assert len(set(whole)) == 9
    assert trainer.evaluate()["eval_rows"] == 12
    for step in 2, 4, 6:
        resumed, _ = train(tmp_path / "again", str(tmp_path / f"checkpoint-{step}"))
        assert resumed == whole[step:]


@pytest.mark.parametrize("kind", ["indexed", "stream", "files"])
def test_a_hugging_face_dataset_is_a_source(kind):
    import datasets

    table = datasets.Dataset.from_dict(
        {"image": [Image.new("RGB", (4, 3), (n, 0, 0)) for n in range(3)], "label": [0, 1, 2]}
    )
    if kind == "files":
        data = md.GeneratorDataset(table.cast_column("image", datasets.Image(decode=False)), shuffle=False)
        data = data.map([lambda image: image["bytes"], vision.Decode()])
    else:
        data = md.GeneratorDataset(table.to_iterable_dataset() if kind == "stream" else table, shuffle=False)
    ((images, labels),) = data.batch(3)
    np.testing.assert_array_equal(images[:, 0, 0, 0], labels)
    assert images.shape == (3, 3, 4, 3)
