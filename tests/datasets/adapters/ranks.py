"""One of two gloo ranks: `python ranks.py SCENARIO FOLDER`, with torchrun's variables set. It prints JSON last."""

import itertools
import json
import os
import random
import sys

import pytest

import minddata as md
from tests.pipelines import numbers, values

torch, dist = map(pytest.importorskip, ("torch", "torch.distributed"))
RANK = int(os.environ.get("RANK", 0))


def both(count, size, *, drop=False, **options):
    """Our loader of numbers in their order, and PyTorch's."""
    theirs = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(torch.arange(count)), size, drop_last=drop)
    return numbers(count).batch(size, drop).to_torch(**options), theirs


def with_bad(count, *bad):
    return numbers(count).map(lambda x: x + 0 // int(x not in bad))


def refusal(loader):
    with pytest.raises((RuntimeError, ValueError)) as caught:
        list(loader)
    return str(caught.value)


def plain(folder):
    early = numbers(11, shuffle=True).batch(2).to_torch()
    dist.init_process_group("gloo")
    torch.manual_seed(RANK)
    if RANK == 0:
        next(iter(numbers(3).to_torch()))
    found = {"length": len(early), "samples": len(early.dataset), "epochs": [values(early), values(early)]}
    found["exact"] = values(numbers(5).batch(2).to_torch(exact=True))
    found["whole"] = values(numbers(3).to_torch(shard=False))
    found["torch sampler"] = values(
        numbers(10, shuffle=None, sampler=torch.utils.data.RandomSampler(range(10))).to_torch()
    )
    own = torch.utils.data.DistributedSampler(range(10))
    found["torch shards"] = values(numbers(10, shuffle=None, sampler=own).to_torch())
    md.config.set_seed(RANK)
    source = numbers(30, shuffle=True)
    if RANK == 0:
        next(iter(source.batch(2).to_torch()))
        values(source.batch(2).to_torch(shard=False))
    found["built anew"] = [values(source.batch(2).to_torch()) for _ in range(2)]
    found["own shards"] = values(numbers(10, shuffle=True, num_shards=2, shard_id=RANK).to_torch())

    loop = iter(early)
    list(itertools.islice(loop, 2))
    state = [early.state_dict()]
    dist.broadcast_object_list(state)
    resumed = numbers(11, shuffle=True).batch(2).to_torch()
    resumed.load_state_dict(state[0])
    return found | {"rest": values(loop), "resumed": values(resumed)}


def seeds_and_bad_samples(folder):
    from timm.data.distributed_sampler import RepeatAugSampler

    dist.init_process_group("gloo")
    noisy = numbers(8, shuffle=True).map(lambda x: x * 1000 + random.randrange(1000))
    found = {"seeded": []}
    for seed in 1, 2, 1:
        torch.manual_seed(seed)
        (loader := noisy.to_torch()).set_epoch(0)
        found["seeded"].append(values(loader))

    ours = numbers(40, shuffle=None, sampler=RepeatAugSampler(range(40), selected_round=0)).batch(4).to_torch()
    rows = torch.utils.data.TensorDataset(torch.arange(40))
    theirs = torch.utils.data.DataLoader(rows, 4, sampler=RepeatAugSampler(range(40), selected_round=0))
    found["repeated"] = [[each.sampler.set_epoch(n) or values(each) for n in range(3)] for each in (ours, theirs)]

    md.config.set_error_samples_mode("skip")
    found["skipped"] = values(with_bad(12, 2, 4, 6, 9).batch(2).to_torch())
    md.config.set_error_samples_mode("replace")
    loader, resumed = (with_bad(16, 4, 6).batch(2).to_torch() for _ in range(2))
    loop = iter(loader)
    list(itertools.islice(loop, 2))
    state = [loader.state_dict()]
    dist.broadcast_object_list(state)
    resumed.load_state_dict(state[0])
    return found | {"rest": values(loop), "resumed": values(resumed)}


def with_lightning(folder):
    import lightning

    from tests.datasets.adapters.test_lightning import Recorder, trainer

    class OneReplica(lightning.pytorch.strategies.DDPStrategy):
        """As under tensor parallelism."""

        @property
        def distributed_sampler_kwargs(self):
            return {"num_replicas": 1, "rank": 0}

    class Writer(lightning.pytorch.callbacks.BasePredictionWriter):
        def write_on_batch_end(self, trainer, model, prediction, indices, *_):
            written.append([prediction.tolist(), indices])

    def fit(loader=None, checkpoint=None, strategy="ddp", **options):
        model, data = Recorder(), loader or numbers(16, shuffle=True).batch(2).to_torch()
        trainer(devices=2, strategy=strategy, max_epochs=2, **options).fit(model, data, ckpt_path=checkpoint)
        return [batch for _, batch in model.seen]

    saver = lightning.pytorch.callbacks.ModelCheckpoint(folder, "{step}", save_top_k=-1, every_n_train_steps=3)
    found = {"whole": fit(callbacks=[saver]), "resumed": fit(checkpoint=f"{folder}/step=3.ckpt")}
    found["one replica"], found["overfitted"] = fit(strategy=OneReplica()), fit(overfit_batches=2)
    ours, theirs = both(10, 2)
    own_sampler = torch.utils.data.DistributedSampler(theirs.dataset, shuffle=False)
    theirs = torch.utils.data.DataLoader(theirs.dataset, 2, sampler=own_sampler)
    found["not injected"] = [fit(loader, use_distributed_sampler=False) for loader in (ours, theirs)]

    found["predicted"], found["validated"] = [], []
    for loader in both(7, 2):
        found["predicted"].append(written := [])
        trainer(devices=2, strategy="ddp", callbacks=[Writer()]).predict(Recorder(), loader)
        found["validated"].append(trainer(devices=2, strategy="ddp").validate(Recorder(), loader, verbose=False))

    fabric = lightning.Fabric(accelerator="cpu", strategy="ddp", devices=2)
    fabric.launch()
    found["fabric"] = [[len(loader), values(loader)] for loader in fabric.setup_dataloaders(*both(7, 2))]
    shuffled = fabric.setup_dataloaders(numbers(12, shuffle=True).batch(2).to_torch())
    return found | {"fabric's epochs": [values(shuffled), values(shuffled)]}


def with_accelerate(folder):
    from accelerate import Accelerator
    from accelerate.data_loader import prepare_data_loader

    accelerator = Accelerator(cpu=True, gradient_accumulation_steps=2)
    torch.manual_seed(RANK)

    def trained(loader):
        model, steps, log = torch.nn.Linear(1, 1), len(loader), []
        optimizer = torch.optim.SGD(model.parameters(), 1)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 1 - step / steps)
        model, optimizer, loader, schedule = accelerator.prepare(model, optimizer, loader, schedule)
        for _ in range(2):
            for (batch,) in loader:
                with accelerator.accumulate(model):
                    accelerator.backward(model(batch[:, None].float()).mean())
                    optimizer.step(), schedule.step()
                gathered = accelerator.gather_for_metrics(batch).tolist()
                log.append([batch.tolist(), gathered, accelerator.sync_gradients, schedule.get_last_lr()])
        return [steps, len(loader), log]

    found = {"trained": [list(map(trained, both(*sizes, drop=drop))) for *sizes, drop in CASES]}
    found["split"] = [values(prepare_data_loader(loader, split_batches=True)) for loader in both(22, 4)]
    found["uneven"] = [values(prepare_data_loader(loader, even_batches=False)) for loader in both(18, 4)]

    def shuffled():
        return numbers(24, shuffle=True).batch(2).to_torch()

    loader = accelerator.prepare(shuffled())
    found["epochs"] = [values(loader), values(loader)]
    loader.set_epoch(1)
    found["resumed"] = values(accelerator.skip_first_batches(loader, 2))
    found["one replica"] = values(prepare_data_loader(shuffled(), num_processes=1, process_index=0))
    found["refusals"] = [refusal(shuffled()), refusal(accelerator.prepare(both(20, 2, shard=False)[0]))]
    md.config.set_error_samples_mode("skip")
    return found | {"skipped": values(accelerator.prepare(with_bad(16, 1, 6, 12).batch(2).to_torch()))}


CASES = (19, 4, False), (24, 4, False), (27, 4, True), (3, 4, False)


def with_trainer(folder):
    import transformers

    class Model(torch.nn.Linear):
        def forward(self, x, labels):
            seen.append(x.tolist())
            return {"loss": super().forward(x[:, None].float()).mean(), "logits": x}

    def run(loader, checkpoint=None, **options):
        class Trainer(transformers.Trainer):
            def get_train_dataloader(self, *_):
                return self.accelerator.prepare(loader())

            get_eval_dataloader = get_test_dataloader = get_train_dataloader

        options |= {"num_train_epochs": 2, "save_steps": 1, "logging_steps": 1, "use_cpu": True, "report_to": []}
        trainer = Trainer(Model(1, 1), transformers.TrainingArguments(folder, ddp_backend="gloo", **options))
        seen.clear()
        trainer.train(checkpoint)
        trained, rates = seen.copy(), [entry.get("learning_rate") for entry in trainer.state.log_history]
        return trained, rates, trainer.predict(None).predictions.tolist()

    def ours(shuffle=False):
        data = numbers(19, shuffle=shuffle).map(lambda x: (x, x), output_columns=["x", "labels"])
        return data.batch(2).to_torch(as_dict=True, exact=True)

    seen, rows = [], [{"x": n, "labels": n} for n in range(19)]
    loaders = ours, lambda: torch.utils.data.DataLoader(rows, 2)
    found = {"runs": [run(loader, gradient_accumulation_steps=2) for loader in loaders]}
    found["whole"], *_ = run(lambda: ours(True))
    found["resumed"] = [run(lambda: ours(True), f"{folder}/checkpoint-{step}")[0] for step in (2, 5, 7)]
    return found


if __name__ == "__main__":
    print("\n" + json.dumps(globals()[sys.argv[1]](sys.argv[2])))
    dist.barrier()
    dist.destroy_process_group()
