"""The step that runs ops."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from minddata.core.composite import infer_all
from minddata.core.spec import UNKNOWN
from minddata.core.transform import Transform
from minddata.datasets.node import Node, Run
from minddata.datasets.spans import Cursor, Row, Span, visit
from minddata.datasets.steps.columns import Columns, Wiring
from minddata.engine import explain
from minddata.engine.chain import Chain
from minddata.transforms.decode import Decode
from minddata.transforms.scale_check import Scale, check_scale, scale_of


class Map(Node):
    """An image may leave as a canvas, which the next `Map` or the batch carries on with: so maps fuse."""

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
        if isinstance(node, Map) and node._ends_in_draft(self.wiring.inputs):
            ops, node = [*node.chain.ops, *ops], node.input  # A draft must see the resize that follows it.
        super().__init__(node)
        self.chain: Chain = Chain(ops, node.streams, workers, processes)
        self.streams, self.workers = self.chain.streams, self.chain.workers
        results = infer_all(self.chain.ops, self.wiring.take(node.specs))
        if results is None or results == (UNKNOWN,):  # An op without a spec may have any number of results.
            results = (UNKNOWN,) * len(self.wiring.outputs)
        if len(results) != len(self.wiring.outputs):
            raise ValueError(f"map: {self.wiring.mismatch(len(results))}")
        self.columns = self.wiring.columns
        self.specs = self.wiring.put(node.specs, [replace(spec, pil=None) for spec in results])
        self._result = self.specs[self.columns.index(self.wiring.outputs[0])]
        self._scale: Scale | None = check_scale(self.chain.ops, self._input_scale())

    def _input_scale(self) -> Scale | None:
        # Steps that leave a column alone hand on its very spec, which so leads back to the map that made it.
        given = self.wiring.take(self.input.specs)
        maker = next((node for node in self.input.walk() if isinstance(node, Map) and node._result is given[0]), None)
        return maker._scale if maker else scale_of(given)

    def spans(self, run: Run, cursor: Cursor) -> Iterator[Span]:
        for span in self.input.spans(run, cursor):
            yield self._mapped(span, run)

    def _mapped(self, span: Span, run: Run) -> Span:
        chain, wiring, runtime = self.chain, self.wiring, run.runtime

        def step(row: Row, index: int) -> Row:
            key = span.tag(index).key ^ visit.get() if chain.draws else 0
            values, origin = row
            return Row(wiring.put(values, chain.run(wiring.take(values), key, runtime)), origin)

        return span.then(step)

    def _ends_in_draft(self, columns: tuple[str, ...]) -> bool:
        ops, wiring = self.chain.ops, self.wiring
        return (
            len(ops) == 1 and isinstance(ops[0], Decode) and ops[0].draft and wiring.inputs == wiring.outputs == columns
        )

    def describe(self) -> str:
        return f"map({self.wiring}): {', '.join(map(repr, self.chain.ops))}"

    def details(self) -> list[str]:
        return explain.table(self._plan())

    def _plan(self) -> list[explain.PlannedStep]:
        writers = [n for n in self.input.walk() if isinstance(n, Map) and n.wiring.outputs == self.wiring.inputs]
        earlier = writers[-1]._plan() if writers else []
        specs = self.wiring.take(self.input.specs)
        after_fused = bool(earlier) and earlier[-1].fused and len(specs[0].shape or ()) <= 3
        return list(explain.plan(self.chain.ops, specs, after_fused))
