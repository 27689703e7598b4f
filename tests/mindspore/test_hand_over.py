import numpy as np
import pytest

import minddata as md
from minddata import vision
from tests.pipelines import SAMPLES, numbers, values

pytestmark = pytest.mark.mindspore
mindspore = pytest.importorskip("mindspore")


def photos():
    ops = [vision.Decode(), vision.RandomResizedCrop(4), vision.ToTensor()]
    return md.ImageFolderDataset(SAMPLES).map(ops).batch(5)


def test_it_reports_what_our_dataset_does():
    data, theirs = photos(), photos().to_mindspore()
    assert isinstance(theirs, mindspore.dataset.Dataset)
    assert (theirs.get_batch_size(), theirs.get_dataset_size(), theirs.get_col_names()) == (5, 3, ["image", "label"])
    assert (theirs.output_shapes(), theirs.output_types()) == ([[5, 3, 4, 4], [5]], [np.float32, np.int32])
    assert (theirs.num_classes(), theirs.get_class_indexing()) == (data.num_classes(), data.get_class_indexing())


@pytest.mark.parametrize("sink", [False, True])
def test_a_model_trains_on_our_epochs_and_is_evaluated(sink):
    md.config.set_seed(0)
    seen = []

    class Network(mindspore.nn.Dense):
        def construct(self, x):
            seen.append(x.asnumpy().tobytes())
            return super().construct(x.flatten(start_dim=1))

    network, data = Network(48, 9), photos()
    loss, optimizer = mindspore.nn.CrossEntropyLoss(), mindspore.nn.SGD(network.trainable_params(), 0.1)
    model = mindspore.Model(network, loss, optimizer, {"accuracy"})
    model.train(3, photos().to_mindspore(), dataset_sink_mode=sink)
    assert seen == [images.tobytes() for _ in range(3) for images, _ in data]
    right = [network(mindspore.Tensor(x.asnumpy())).asnumpy().argmax(1) == labels for x, labels in photos()]
    assert model.eval(photos().to_mindspore()) == {"accuracy": pytest.approx(np.concatenate(right).mean())}


def test_text_and_dicts_pass():
    data = md.GeneratorDataset([({"x": n}, f"{n}.jpg") for n in range(2)], ["more", "name"], shuffle=False).batch(2)
    ((more, names),) = data.to_mindspore().create_tuple_iterator(num_epochs=1, output_numpy=True)
    assert (more["x"].tolist(), names.tolist()) == ([0, 1], ["0.jpg", "1.jpg"])


def test_bad_samples_may_be_replaced_but_not_skipped():
    data = numbers(5).map(lambda x: 6 // (3 - int(x))).batch(1)
    md.config.set_error_samples_mode("replace")
    assert values(data.to_mindspore().create_tuple_iterator(num_epochs=1)) == [[2], [3], [6], [6], [-6]]
    md.config.set_error_samples_mode("skip")
    with pytest.raises(ValueError, match="REPLACE"):
        data.to_mindspore()


def test_ragged_columns_are_refused():
    with pytest.raises(ValueError, match="no ragged columns"):
        numbers(4).batch(2, ragged="x").to_mindspore()


def test_its_seed_is_ours(monkeypatch):
    monkeypatch.setitem(mindspore.get_seed.__globals__, "_GLOBAL_SEED", None)
    md.config.set_seed(5)
    expected = values(numbers(20, shuffle=True))
    md.config.set_seed(None)
    mindspore.set_seed(5)
    assert values(numbers(20, shuffle=True)) == expected


@pytest.mark.parametrize("step", [6, 7])
def test_a_resumed_run_does_not_start_at_epoch_0(step):
    md.config.set_seed(0)
    data = numbers(12, shuffle=True).batch(4)
    whole = [batch for _ in range(3) for batch in values(data)]
    theirs = numbers(12, shuffle=True).batch(4).to_mindspore()
    theirs.set_init_step(step)
    assert values(theirs.create_tuple_iterator(num_epochs=1, output_numpy=True)) == whole[step:]
