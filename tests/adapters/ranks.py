"""One of two gloo ranks: `python ranks.py SCENARIO FOLDER`, with torchrun's variables set. It prints JSON last."""

import itertools
import json
import os
import sys

import pytest

import minddata as md
from tests.pipelines import numbers, values

torch, dist = map(pytest.importorskip, ("torch", "torch.distributed"))
RANK = int(os.environ.get("RANK", 0))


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


def with_lightning(folder):
    import lightning

    from tests.adapters.test_lightning import Recorder, trainer

    def fit(checkpoint=None, **options):
        model, data = Recorder(), numbers(16, shuffle=True).batch(2).to_torch()
        trainer(devices=2, strategy="ddp", max_epochs=2, **options).fit(model, data, ckpt_path=checkpoint)
        return [batch for _, batch in model.seen]

    saver = lightning.pytorch.callbacks.ModelCheckpoint(folder, "{step}", save_top_k=-1, every_n_train_steps=3)
    return {"whole": fit(callbacks=[saver]), "resumed": fit(f"{folder}/step=3.ckpt")}


def with_accelerate(folder):
    from accelerate import Accelerator

    accelerator = Accelerator(cpu=True)
    loader = numbers(12, shuffle=True).batch(2).to_torch(device=accelerator.device)
    _, loader = accelerator.prepare(torch.nn.Linear(1, 1), loader)
    accelerator.register_for_checkpointing(loader)
    loop = iter(loader)
    first = values(itertools.islice(loop, 1))
    accelerator.save_state(folder)
    accelerator.wait_for_everyone()
    rest = values(loop)
    accelerator.load_state(folder)
    return {"whole": first + rest, "resumed": values(loader)}


if __name__ == "__main__":
    print("\n" + json.dumps(globals()[sys.argv[1]](sys.argv[2])))
    dist.barrier()
    dist.destroy_process_group()
