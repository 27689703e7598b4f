"""What `stats` has found, for programs, terminals and notebooks."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from minddata.core.display import CODE, FAINT, counted, element, fit_to_show, notebook_html, table
from minddata.jobs.stats.measuring import Totals

MOST_SKIPPED_SHOWN = 10


@dataclass(frozen=True, repr=False)
class Stats:
    """Each channel's mean and std, in the scale of the measured values. `skipped` has the cause for each bad file."""

    mean: list[float]
    std: list[float]
    images: int
    skipped: dict[str, str]
    _summary: dict[str, Any] = field(compare=False)

    @classmethod
    def _of(cls, totals: Totals) -> Self:
        summary = totals.summary()
        return cls(summary["measured"]["mean"], summary["measured"]["std"], totals.images, totals.skipped, summary)

    def __repr__(self) -> str:
        return "\n".join([*summary_lines(self._summary), *self._skipped_lines()])

    def _repr_html_(self) -> str:
        counts, *advice = summary_lines(self._summary)
        channels = (
            (str(number), _mean_text(mean, std or 1), f"{std:.6g}")
            for number, (mean, std) in enumerate(zip(self.mean, self.std, strict=True))
        )
        return notebook_html(
            element("strong", counts),
            table(("Channel", "Mean", "Std"), channels),
            element("div", "\n".join(advice), style=CODE),
            *(element("div", line, style=FAINT) for line in self._skipped_lines()),
        )

    def _skipped_lines(self) -> Iterator[str]:
        for name, cause in itertools.islice(self.skipped.items(), MOST_SKIPPED_SHOWN):
            yield f"Skipped {fit_to_show(name)}: {fit_to_show(cause)}"
        if (more := len(self.skipped) - MOST_SKIPPED_SHOWN) > 0:
            yield f"Skipped {more:,} more."


def summary_lines(summary: dict[str, Any]) -> Iterator[str]:
    images, pixels = counted(summary["images"], "image"), counted(summary["pixels"], "pixel")
    yield f"{images} measured ({pixels}), {summary['skipped']:,} skipped."
    if summary["not_finite"]:
        yield f"Left out as NaN or infinite: {counted(summary['not_finite'], 'value')}."
    white, is_hwc = summary["white"], summary["layout"] != "CHW"
    if white in (1, 255):
        for scale in ("0..255", "0..1"):
            yield f"{'For ' + scale:<13}Normalize({_arguments(summary[scale], is_hwc)})"
        if white == 255 and is_hwc:
            yield "After ToTensor, take the second and add is_hwc=False."
    elif white:
        yield f"{f'For 0..{white:g}':<12} Normalize({_arguments(summary['measured'], is_hwc)})"
    else:
        yield f"{'As measured':<13}{_arguments(summary['measured'], is_hwc)}"
    if 0 in summary["measured"]["std"]:
        yield "A channel has one value throughout. Normalize cannot divide by its std of 0, so 1 stands there."


def _arguments(numbers: dict[str, list[float]], is_hwc: bool) -> str:
    stds = [std or 1 for std in numbers["std"]]
    means = [_mean_text(mean, std) for mean, std in zip(numbers["mean"], stds, strict=True)]
    layout = "" if is_hwc else ", is_hwc=False"
    return f"mean=[{', '.join(means)}], std=[{', '.join(f'{std:.6g}' for std in stds)}]{layout}"


def _mean_text(mean: float, std: float) -> str:
    """Six digits, and more for a small spread far from zero, so that rounding moves the mean by little of the std."""
    return f"{mean:.{6 + int(math.log10(max(abs(mean) / std, 1)))}g}"
