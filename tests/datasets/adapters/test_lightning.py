import pytest

from tests.pipelines import numbers

pytestmark = [pytest.mark.peers, pytest.mark.filterwarnings("ignore")]
lightning = pytest.importorskip("lightning")
torch = pytest.importorskip("torch")


class Recorder(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer, self.seen = torch.nn.Linear(1, 1), []

    def training_step(self, batch, _):
        self.seen.append((self.current_epoch, batch[0].tolist()))
        return self.layer(batch[0][:, None].float()).mean()

    def validation_step(self, batch, _):
        self.log("rows", float(len(batch[0])), reduce_fx="sum", batch_size=1)

    def predict_step(self, batch, _):
        return batch[0]

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0)


def trainer(**options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    return lightning.Trainer(accelerator="cpu", enable_checkpointing="callbacks" in options, **quiet, **options)


def fit(checkpoint=None, validates=False, **options):
    lightning.seed_everything(0, verbose=False)
    model, validation = Recorder(), numbers(5).batch(2).to_torch(exact=True) if validates else None
    trainer(**options).fit(model, numbers(16, shuffle=True).batch(4).to_torch(), validation, ckpt_path=checkpoint)
    return model.seen


def test_each_epoch_has_every_row_in_a_new_order():
    seen = fit(max_epochs=3)
    orders = [[row for number, batch in seen if number == epoch for row in batch] for epoch in range(3)]
    assert [sorted(order) for order in orders] == [list(range(16))] * 3
    assert len(set(map(tuple, orders))) == 3


def test_short_epochs_are_the_starts_of_whole_ones():
    whole = fit(max_epochs=3)
    assert fit(max_epochs=3, limit_train_batches=2) == whole[0:2] + whole[4:6] + whole[8:10]


@pytest.mark.parametrize("validates", [False, True])
@pytest.mark.parametrize(
    ("options", "when"),
    [
        ({"max_epochs": 3}, {}),
        ({"max_epochs": 3, "limit_train_batches": 3}, {}),
        ({"max_epochs": 3}, {"every_n_train_steps": 1}),
        ({"max_epochs": 3, "limit_train_batches": 3}, {"every_n_train_steps": 1}),
        ({"max_steps": 11}, {"every_n_train_steps": 1}),
    ],
    ids=str,
)
def test_every_checkpoint_resumes_exactly(options, when, validates, tmp_path):
    saver = lightning.pytorch.callbacks.ModelCheckpoint(tmp_path, "{step}", save_top_k=-1, **when)
    whole = fit(None, validates, callbacks=[saver], **options)
    steps = sorted(int(path.stem.removeprefix("step=")) for path in tmp_path.iterdir())
    assert len(steps) >= 2
    for step in steps[:-1]:
        resumed = fit(tmp_path / f"step={step}.ckpt", validates, **options)
        assert [batch for _, batch in resumed] == [batch for _, batch in whole[step:]], step


@pytest.mark.parametrize("validates", [False, True])
@pytest.mark.parametrize("stops", [(2, 6), (4, 6), (4, 8), (5, 12)], ids=str)
def test_a_run_that_stops_at_max_steps_goes_on_exactly_from_a_checkpoint_of_that_step(stops, validates, tmp_path):
    seen, checkpoint = [], None
    for steps in (*stops, 15):
        saver = lightning.pytorch.callbacks.ModelCheckpoint(tmp_path / str(steps), "last", every_n_train_steps=1)
        seen += fit(checkpoint, validates, max_steps=steps, callbacks=[saver])
        checkpoint = saver.best_model_path
    assert [batch for _, batch in seen] == [batch for _, batch in fit(None, validates, max_steps=15)]


@pytest.mark.parametrize("stop", [4, 6])
def test_a_checkpoint_that_is_saved_after_fit_goes_on_as_a_data_loader_does(stop, tmp_path):
    def resumed(make):
        first, model = trainer(max_steps=stop), Recorder()
        first.fit(Recorder(), make())
        first.save_checkpoint(tmp_path / "last.ckpt")
        trainer(max_steps=12).fit(model, make(), ckpt_path=tmp_path / "last.ckpt")
        return model.seen

    theirs = torch.utils.data.TensorDataset(torch.arange(16))
    assert resumed(numbers(16).batch(4).to_torch) == resumed(lambda: torch.utils.data.DataLoader(theirs, 4))


def test_overfitting_takes_the_same_batches_in_every_epoch():
    batches = [batch for _, batch in fit(max_epochs=3, overfit_batches=2)]
    assert batches == batches[:2] * 3


def test_validate_and_predict():
    loader = numbers(5).batch(2).to_torch(exact=True)
    assert trainer().validate(Recorder(), loader, verbose=False) == [{"rows": 5}]
    assert torch.cat(trainer().predict(Recorder(), loader)).tolist() == [0, 1, 2, 3, 4]
