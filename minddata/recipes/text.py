"""JSON data as YAML or JSON text. A number is the same in both, and nothing in a file is ever run."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import yaml

from minddata.recipes.limits import MAX_NESTING, MAX_VALUES, TOO_DEEP, TOO_MANY
from minddata.recipes.names import shown

# YAML 1.1 reads 1e-5 as text, 010 as 8 and 1:30 as 90. Here the first is a number, and the others are text.
_DIGITS = r"(?:0|[1-9][0-9]*(?:_[0-9]{3})*)"
_INTEGER = re.compile(rf"[-+]?(?:{_DIGITS}|0x[0-9a-fA-F]+)\Z")
_FLOAT = re.compile(rf"[-+]?(?:{_DIGITS}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?\Z")
_WORDS = {
    **dict.fromkeys(["", "~", "null"]),
    **dict.fromkeys(["true", "yes", "on"], True),
    **dict.fromkeys(["false", "no", "off"], False),
    **{word: float(word.replace(".", "")) for word in (".inf", "+.inf", "-.inf", ".nan")},
}
_HINTS = {
    r"^ *```": "Remove the ``` lines of Markdown",
    "\N{NO-BREAK SPACE}": "The file has no-break spaces, as text from a web page does. Type them again",
}
_YAML_HINTS = {**_HINTS, r"^ *\t": "Indent with spaces, not tabs"}
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def parse_json(content: str) -> Any:
    try:
        return json.loads(content, object_pairs_hook=_mapping)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    except json.JSONDecodeError as error:
        near = shown(error.doc[error.pos : error.pos + 20]) if error.doc[error.pos :] else "the end of the file"
        raise ValueError(
            f"line {error.lineno}, column {error.colno}: not valid JSON at {near}: {error.msg}. "
            f"JSON has double quotes, no comments and no comma before a closing bracket{_hints(content, _HINTS)}"
        ) from None


def parse_yaml(content: str) -> Any:
    try:
        return _YamlReader(yaml.parse(content, _Loader)).document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        where = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
        begun = f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
        raise ValueError(f"{where}not valid YAML: {error.problem}{begun}{_hints(content, _YAML_HINTS)}") from None
    except yaml.reader.ReaderError as error:
        raise ValueError(f"byte {error.position} is not text ({error.reason}). Save the file as UTF-8") from None


def format_json(data: Any) -> str:
    return json.dumps(data, indent=2) + "\n"


def format_yaml(data: Any) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, width=120)


def _hints(content: str, hints: dict[str, str]) -> str:
    """Likely causes of a syntax error that the parser's words do not give away."""
    return "".join(f". {hint}" for pattern, hint in hints.items() if re.search(pattern, content, re.MULTILINE))


def _mapping(pairs: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    mapping = {}
    for key, value in pairs:
        if not isinstance(key, str):
            raise ValueError(
                f"{shown(key)} stands where a name should. Put a list in [], and write decimals with a dot"
            )
        if key in mapping:
            raise ValueError(f"{shown(key)} is given twice")
        mapping[key] = value
    return mapping


class _YamlReader:
    """Builds data from the parser's events, so that it can stop at a limit. An alias shares its anchor's value."""

    def __init__(self, events: Iterator[yaml.Event]) -> None:
        self.events = events
        self.anchors: dict[str, Any] = {}
        self.values = 0

    def document(self) -> Any:
        documents = []
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent) and (data := self._value(next(self.events), 1)) is not None:
                documents.append(data)
                if len(documents) > 1:
                    raise ValueError(f"{_line(event)}: a second document starts here, but a file holds one recipe")
        return documents[0] if documents else None

    def _value(self, event: Any, level: int) -> Any:
        self._count(1)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise ValueError(f"{_line(event)}: the alias {shown(event.anchor)} has no anchor that ends before it")
            return self.anchors[event.anchor]
        if event.tag is not None:
            raise ValueError(f"{_line(event)}: a recipe has no use for tags such as {shown(event.tag)}")
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style else _scalar(event.value)
        else:
            items = self._items(level)
            value = items if isinstance(event, yaml.SequenceStartEvent) else self._mapping(items, event)
        if event.anchor:
            self.anchors[event.anchor] = value
        return value

    def _items(self, level: int) -> list[Any]:
        if level > MAX_NESTING:
            raise ValueError(TOO_DEEP)
        items = []
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            items.append(self._value(event, level + 1))
        return items

    def _mapping(self, items: list[Any], start: yaml.Event) -> dict[str, Any]:
        try:
            mapping = _mapping(zip(items[::2], items[1::2], strict=True))
        except ValueError as error:
            raise ValueError(f"in the mapping at {_line(start)}: {error}") from None
        merged = mapping.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise ValueError(f"{_line(start)}: << takes a mapping, but got {shown(defaults)}")
            self._count(1 + len(defaults))
            mapping.update({key: value for key, value in defaults.items() if key not in mapping})
        return mapping

    def _count(self, values: int) -> None:
        self.values += values
        if self.values > 2 * MAX_VALUES:  # Keys count here too.
            raise ValueError(TOO_MANY)


def _line(event: Any) -> str:
    return f"line {event.start_mark.line + 1}"


def _scalar(text: str) -> Any:
    if _INTEGER.match(text):
        return int(text, 0)
    return float(text) if _FLOAT.match(text) else _WORDS.get(text.lower(), text)


class _Dumper(yaml.SafeDumper):
    """Writes a step on a line, as a person would."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def represent_data(self, data: Any) -> yaml.Node:
        if isinstance(data, str):
            return self.represent_scalar("tag:yaml.org,2002:str", data, None if _scalar(data) == data else '"')
        if isinstance(data, list):
            return self.represent_sequence("tag:yaml.org,2002:seq", data, not _holds_steps(data))
        if isinstance(data, dict):
            return self.represent_mapping("tag:yaml.org,2002:map", data, not _holds_steps(data))
        return super().represent_data(data)


def _holds_steps(data: Any) -> bool:
    """Whether the data seems to hold ops, whose names start with a capital. A wrong guess changes only the layout."""
    if isinstance(data, str):
        return data[:1].isupper() and not data.isupper()
    if isinstance(data, dict):
        return any(map(_holds_steps, (*data, *data.values())))
    return isinstance(data, list) and any(isinstance(item, dict) or _holds_steps(item) for item in data)
