"""`minddata ops`."""

import inspect
import textwrap
from enum import Enum
from typing import Annotated

import typer

from minddata.cli.pipeline import ImportOption, blamed_on, import_modules
from minddata.cli.terminal import say
from minddata.core.transform import Transform, literal, registry
from minddata.recipes.names import op_class, parameters

_STARS: dict[object, str] = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}


def ops(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Show only this op, in full.")] = None,
    imports: ImportOption = None,
) -> None:
    """List every op with its arguments and what it does."""
    import_modules(imports)
    if name is None:
        for _, kind in sorted(registry.items(), key=lambda entry: entry[0].lower()):
            _say_entry(kind, " ".join(_description(kind).partition("\n\n")[0].split()))
        return
    with blamed_on("NAME"):
        kind = op_class(name)
    _say_entry(kind, _description(kind))
    for enum in _enums(kind):
        say("")
        say(f"    {enum.__name__}: {', '.join(enum.__members__)}")


def _say_entry(kind: type[Transform], text: str) -> None:
    for line in _signature(kind), *textwrap.indent(text, "    ").splitlines():
        say(line)


def _signature(kind: type[Transform]) -> str:
    parts, keywords_only = [], False
    for name, parameter in parameters(kind).items():
        if parameter.kind is parameter.KEYWORD_ONLY and not keywords_only:
            parts.append("*")
        keywords_only = parameter.kind in (parameter.KEYWORD_ONLY, parameter.VAR_POSITIONAL)
        default = "" if parameter.default is parameter.empty else f"={literal(parameter.default)}"
        parts.append(_STARS.get(parameter.kind, "") + name + default)
    return f"{kind.__name__}({', '.join(parts)})"


def _description(kind: type[Transform]) -> str:
    """The op's docstring, or "" if it is only the signature that Python gives to a dataclass without one."""
    text = inspect.cleandoc(kind.__doc__ or "")
    return "" if text.startswith(f"{kind.__name__}(") else text


def _enums(kind: type[Transform]) -> list[type[Enum]]:
    hints = (parameter.annotation for parameter in parameters(kind).values())
    return list(dict.fromkeys(hint for hint in hints if isinstance(hint, type) and issubclass(hint, Enum)))
