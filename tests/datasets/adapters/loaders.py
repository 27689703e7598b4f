"""What the frameworks' loaders share, without a framework."""

from minddata.datasets.iteration import loader
from minddata.datasets.samplers.base import as_of_first_shard
from tests.pipelines import numbers


class Loader(loader.Loader):
    def __init__(self, data=None):
        data = data or numbers(12, shuffle=True).batch(2)
        super().__init__(data._node, data._progress, spelling=as_of_first_shard)
        self.set_epoch = data.set_epoch

    def __iter__(self):
        yield from self.loop(self.pass_at(self.new_epoch()), loader.as_they_are)
