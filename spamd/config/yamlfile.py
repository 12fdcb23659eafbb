"""Reads a YAML file into typed Structs. Every mistake is a SpamdError with file, line and remedy.

The wanted type decides what a scalar means, so `no` and `1.10` stay text wherever text is required, while `off` means
None where that is allowed. One item may stand for a list of one. A class with a `parse(text, folder)` method is built
from a scalar, a Struct's `__post_init__` may raise ValueError, and a Struct field named `where` receives "file:line".
"""

import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NoReturn, TypeVar, Union, get_args, get_origin

import msgspec
import yaml
from msgspec import Struct

from spamd.base.files import read_text
from spamd.config.values import parse_path
from spamd.errors import SpamdError, did_you_mean

MAX_BYTES = 16 * 2**20
MAX_ALIASED_VALUES = 50_000
MAX_DEPTH = 40

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NULLS = ("", "~", "null", "Null", "NULL")
_YAML_HINTS = {
    "alias": "put quotes round text that starts with *",
    "cannot start any token": "indent with spaces, not tabs, and put quotes round text that starts with @, % or `",
    "escape": "put a regex in single quotes",
    "mapping values": "check the indentation, and put quotes round text that holds ': '",
}

T = TypeVar("T")
_Reader = Callable[["_File", Any], Any]


def read_yaml(path: Path, kind: type[T]) -> T:
    if path.stat().st_size > MAX_BYTES:
        raise SpamdError(f"{path}: larger than {MAX_BYTES >> 20} MB; move long lists into text files")
    try:
        # Text copied from a web page has no-break spaces, which YAML would take for part of a key or value.
        return parse_yaml(read_text(path, errors="strict").replace("\xa0", " "), path, kind)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SpamdError(f"{path}:{line}: this is not UTF-8; save the file as UTF-8") from None


def parse_yaml(text: str, path: Path, kind: type[T]) -> T:
    try:
        root = yaml.compose(text, yaml.CBaseLoader) or yaml.compose("{}", yaml.CBaseLoader)
    except yaml.MarkedYAMLError as error:
        problem = " ".join(filter(None, (error.problem, error.context)))
        hint = next((hint for sign, hint in _YAML_HINTS.items() if sign in problem), "check indentation and quotes")
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise SpamdError(f"{path}:{line}: not valid YAML ({problem}); {hint}") from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise SpamdError(f"{path}:{line}: a control character is not valid YAML; remove it") from None
    value: T = _File(path, len(text)).read(_reader(kind), root)  # type: ignore[arg-type]
    return value


class _File:
    def __init__(self, path: Path, size: int) -> None:
        self.path = path
        self.folder = path.absolute().parent
        self._values_left = size + MAX_ALIASED_VALUES
        self._depth = 0

    def where(self, node: yaml.Node) -> str:
        return f"{self.path}:{node.start_mark.line + 1}"

    def fail(self, node: yaml.Node, problem: object) -> NoReturn:
        raise SpamdError(f"{self.where(node)}: {problem}") from None

    def read(self, reader: _Reader, node: yaml.Node) -> Any:
        self._values_left -= 1
        self._depth += 1
        if self._values_left < 0 or self._depth > MAX_DEPTH:
            self.fail(node, f"aliases add over {MAX_ALIASED_VALUES:,} values, or nesting is over {MAX_DEPTH} deep")
        try:
            return reader(self, node)
        except ValueError as error:
            self.fail(node, error)
        finally:
            self._depth -= 1

    def items(self, node: yaml.Node) -> list[tuple[yaml.Node, yaml.Node]]:
        if _is_null(node):
            return []
        if not isinstance(node, yaml.MappingNode):
            self.fail(node, "expected 'key: value' lines here, with a space after each colon")
        seen = set()
        for key, _ in node.value:
            if (name := self.read(_text, key).lower()) in seen:
                self.fail(key, f"'{name}' is given twice; join the two")
            seen.add(name)
        return list(node.value)


def _is_null(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style and node.value in _NULLS


def _text(file: _File, node: yaml.Node) -> str:
    if not isinstance(node.value, str):
        raise ValueError("expected one value here; put quotes round text that holds ': ' or starts with [ or {")
    return node.value


def _path(file: _File, node: yaml.Node) -> Path:
    return parse_path(_text(file, node), file.folder)


def _boolean(file: _File, node: yaml.Node) -> bool:
    if (value := _BOOLEANS.get(_text(file, node).lower())) is None:
        raise ValueError(f"expected true or false, not {node.value!r}")
    return value


@cache
def _reader(kind: Any) -> _Reader:
    origin, arguments = get_origin(kind), get_args(kind)
    if plain := {str: _text, Path: _path, bool: _boolean}.get(kind):
        return plain
    if origin in (Union, UnionType):
        return _union_reader(arguments)
    if origin is tuple:
        return _list_reader(arguments[0])
    if origin is dict:
        read_key, read_value = map(_reader, arguments)
        return lambda file, node: {file.read(read_key, k): file.read(read_value, v) for k, v in file.items(node)}
    if origin is Literal:
        return _choice_reader(arguments)
    if kind in (int, float) or origin is Annotated:
        return _number_reader(kind)
    if hasattr(kind, "parse"):
        return lambda file, node: kind.parse(_text(file, node), file.folder)
    return lambda file, node: _struct(file, node, kind)


def _union_reader(kinds: tuple[Any, ...]) -> _Reader:
    *others, last = (_reader(kind) for kind in kinds if kind not in (NoneType, msgspec.UnsetType))
    absent = _NULLS if bool in kinds else (*_NULLS, "off", "false", "no", "none")

    def read(file: _File, node: yaml.Node) -> Any:
        if NoneType in kinds and isinstance(node.value, str) and node.value.lower() in absent:
            return None
        for reader in others:
            try:
                return reader(file, node)
            except ValueError:
                continue
        return last(file, node)

    return read


def _list_reader(kind: Any) -> _Reader:
    read_item = _reader(kind)

    def read(file: _File, node: yaml.Node) -> tuple[Any, ...]:
        items = node.value if isinstance(node, yaml.SequenceNode) else [node]
        return tuple(file.read(read_item, item) for item in items if item.value != "")

    return read


def _choice_reader(choices: tuple[str, ...]) -> _Reader:
    def read(file: _File, node: yaml.Node) -> str:
        if (text := _text(file, node).lower()) not in choices:
            raise ValueError(f"{node.value!r} is not allowed here; {did_you_mean(text, choices)}")
        return text

    return read


def _number_reader(kind: Any) -> _Reader:
    def read(file: _File, node: yaml.Node) -> Any:
        text = _text(file, node)
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise ValueError(f"expected a number such as 3 or 2.5, not {text!r}")
        try:
            return msgspec.convert(number, kind, strict=False)
        except msgspec.ValidationError as error:
            raise ValueError(f"{text} is not allowed here: {str(error).lower().replace('`', '')}") from None

    return read


@cache
def _fields(kind: type[Struct]) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.encode_name: field for field in msgspec.structs.fields(kind) if field.name != "where"}


def _struct(file: _File, node: yaml.Node, kind: type[Struct]) -> Struct:
    fields = _fields(kind)
    values: dict[str, Any] = {"where": file.where(node)} if "where" in kind.__struct_fields__ else {}
    for key, value in file.items(node):
        if not (field := fields.get(key.value.lower())):
            file.fail(key, f"unknown key {key.value!r}; {did_you_mean(key.value, fields)}")
        values[field.name] = file.read(_reader(field.type), value)
    for name, field in fields.items():
        if field.name not in values and field.required:
            file.fail(node, f"'{name}' is missing here; add it")
    return kind(**values)
