"""The step that runs ops."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from minddata.core.composite import infer_all
from minddata.core.config import ErrorSamplesMode
from minddata.core.ops import fingerprint, parts
from minddata.core.spec import UNKNOWN
from minddata.core.transform import Specs, Transform
from minddata.core.types import Array
from minddata.datasets.iteration.node import Context, Node
from minddata.datasets.iteration.position import Cursor, Seed
from minddata.datasets.iteration.spans import Span
from minddata.datasets.steps.columns import Columns, Wiring
from minddata.engine.backends.loading import as_they_will_be
from minddata.engine.plan import explain
from minddata.engine.plan.values import Value
from minddata.engine.run.chain import Chain
from minddata.engine.run.rows import Row
from minddata.transforms.annotations.together import Together
from minddata.transforms.control.draft import DraftResize, had_no_draft, is_draft, link_drafts


class Map(Node):
    """An image may leave this step as a canvas, which the next `Map` or the batch continues. That is how maps fuse."""

    runs_ops = True

    def __init__(
        self,
        node: Node,
        ops: Sequence[Transform],
        inputs: Columns | None = None,
        outputs: Columns | None = None,
        workers: int | None = None,
        processes: bool = False,
    ) -> None:
        self.wiring = Wiring("map", node, node.columns[0] if inputs is None else inputs, outputs)
        super().__init__(node)
        self.chain: Chain = Chain(ops, node.streams, workers, processes)
        self.streams, self.workers = self.chain.streams, self.chain.workers
        self.has_user_code = self.chain.has_user_code
        if any(isinstance(op, Together) and "instances" in op.roles for op in parts(self.chain.ops)):
            self.changed_in = 2
        results = infer_all(self.chain.ops, self._given())
        if results is None or results == (UNKNOWN,):  # An op without a spec may have any number of results.
            results = (UNKNOWN,) * len(self.wiring.outputs)
        if len(results) != len(self.wiring.outputs):
            raise ValueError(f"map: {self.wiring.mismatch(len(results))}")
        self.columns = self.wiring.columns
        if node.roles and self.wiring.inputs != self.wiring.outputs:  # Nothing says what the new columns are.
            self.roles = None if node.roles.among(self.wiring.inputs) else node.roles
        self.specs = self.wiring.put(node.specs, [replace(spec, pil=None) for spec in results])
        self._result = self.specs[self.columns.index(self.wiring.outputs[0])]

    def spans(self, context: Context, cursor: Cursor) -> Iterator[Span]:
        chain, take, put, runtime = self.chain.run, self.wiring.take, self.wiring.put, context.runtime

        def step(row: Row, key: int) -> Row:
            return Row(put(row.values, chain(take(row.values), key, runtime)), row.origin)

        def on_block(values: tuple[Value, ...], keys: Array) -> tuple[Value, ...] | None:
            result = self.chain.run_block(take(values)[0], keys, runtime)
            return None if result is None else put(values, (result,))

        is_one_to_one = len(self.wiring.inputs) == len(self.wiring.outputs) == 1 and not self.has_user_code
        for span in context.spans_of(self.input, cursor):
            yield span.then(step, on_block if is_one_to_one else None, draws=self.chain.draws)

    def can_move(self, on_error: ErrorSamplesMode) -> bool:
        return self.indexed and self.chain.can_move

    def has_changed_since(self, version: int, seed: Seed) -> bool:
        earlier = maker.chain.ops[-1:] if (maker := self._maker()) else ()
        drafts = [op for op in parts(link_drafts([*earlier, *self.chain.ops])) if isinstance(op, DraftResize)]
        has_new_draft = version < 2 and any(had_no_draft(op.resize) for op in drafts)
        return has_new_draft or super().has_changed_since(version, seed)

    def fingerprint(self, earlier_ops: Sequence[Transform] = ()) -> str:
        return f"map({self.wiring}): {', '.join(map(fingerprint, link_drafts([*earlier_ops, *self.chain.ops])))}"

    def fingerprints(self) -> list[str]:
        """Saved states count a map of only a draft `Decode` as a part of the next map on its column."""
        before = self.input
        if (
            isinstance(before, Map)
            and before.wiring.inputs == before.wiring.outputs == self.wiring.inputs
            and list(map(is_draft, before.chain.ops)) == [True]
        ):
            return [*before.input.fingerprints(), self.fingerprint(before.chain.ops)]
        return super().fingerprints()

    def details(self) -> list[str]:
        """The plan, from the earliest map whose canvas reaches this one."""
        maps = [self]
        while (maker := maps[0]._maker()) and len(maker.wiring.outputs) == 1 == len(maps[0].wiring.inputs):
            if any(node.computes for node in set(maps[0].walk()) - set(maker.walk())):
                break
            maps.insert(0, maker)
        return explain.table(explain.plan([each.chain.ops for each in maps], maps[0]._given(), as_they_will_be()))

    def _given(self) -> Specs:
        return self.wiring.take(self.input.specs)

    def _maker(self) -> "Map | None":
        """The map that made this map's first input.

        It is found by the identity of the spec, because a step that leaves a column alone passes on the same spec
        object.
        """
        given = self._given()[0]
        return next((node for node in self.input.walk() if isinstance(node, Map) and node._result is given), None)
