"""The base of every table that users type, with errors that name the key and what would be valid."""

import difflib
from collections.abc import Collection, Iterator, Mapping
from typing import Annotated, Any, NamedTuple, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, Strict, ValidationError

from .errors import InputError

# The format of configs, robot files and controller.json. They share settings, and so they share a version.
SETTINGS_VERSION = 2

Number = Annotated[float, Strict()]
# TOML and JSON have no tuples, so the container is lax while its items stay strict.
Vector3 = Annotated[tuple[Number, Number, Number], Strict(False)]
Range = Annotated[tuple[Number, Number], Strict(False)]
Vector4 = Annotated[tuple[Number, Number, Number, Number], Strict(False)]


class Since(NamedTuple):
    """The format that brought a setting, and the value that gives the behaviour from before it."""

    version: int
    earlier: Any


def setting(
    default: Any,
    unit: str,
    meaning: str,
    low: float | None = None,
    high: float | None = None,
    since: Since | None = None,
) -> Any:
    """A documented key with inclusive bounds. A default of `...` makes it required."""
    extra: dict[str, Any] = {"unit": unit, "since": since}
    return Field(default, description=meaning, ge=low, le=high, json_schema_extra=extra)


class Table(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, ser_json_inf_nan="constants"
    )

    @classmethod
    def parse(cls, data: Mapping[str, Any], source: object = None) -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            problems = "\n".join(_explain(cls, problem) for problem in error.errors()[:10])
            raise InputError(f"{source}: {problems}" if source else problems) from error

    @classmethod
    def upgraded(cls, data: Mapping[str, Any], version: int) -> dict[str, Any]:
        """A table of that format, with the earlier value of each newer setting that it does not give."""
        data = dict(data)
        for name, field in cls.model_fields.items():
            extra: Any = field.json_schema_extra or {}
            if (since := extra.get("since")) and since.version > version:
                data.setdefault(name, since.earlier)
            elif part := _upgraded_part(field.annotation, data.get(name, {}), version):
                data[name] = part
        return data

    def keeping(self, named: Collection[str], resolved: Mapping[str, Any]) -> Self:
        """For a config that must remember which keys the user chose, since it varies the others.

        `named` are the dotted keys that they typed. `resolved` is a file that lists every key, if they gave one.
        """
        return self

    def idle_keys(self, named: Collection[str], training: bool) -> dict[str, str]:
        """Each key or table that the other settings leave without effect, and why.

        `named` are the keys that the user typed; what is costly to find out is looked into for those alone.
        """
        return {}

    @classmethod
    def unit_and_meaning(cls, name: str) -> tuple[str, str]:
        field = cls.model_fields[name]
        extra = field.json_schema_extra
        return str(extra["unit"]) if isinstance(extra, dict) else "", field.description or ""

    def keys_in_depth(self, prefix: str = "") -> Iterator[tuple[str, Any, str, str]]:
        """Each dotted key with its value, unit and meaning."""
        for name, value in self:
            if isinstance(value, Table):
                yield from value.keys_in_depth(f"{prefix}{name}.")
            else:
                yield prefix + name, value, *self.unit_and_meaning(name)


def idle_among(named: Collection[str], idle: Mapping[str, str]) -> dict[str, str]:
    """Those of the dotted keys that are idle, or lie in a table that is, each with the cause."""
    return {
        key: cause
        for key in sorted(named)
        for name, cause in idle.items()
        if f"{key}.".startswith(f"{name}.")
    }


def refuse_idle(causes: Mapping[str, str]) -> None:
    if causes:
        raise InputError("\n".join(f"{key} would have no effect: {cause}" for key, cause in causes.items()))


def _upgraded_part(annotation: Any, part: Any, version: int) -> Any:
    """Anything but a table, or a dict of tables, is left for `parse` to judge."""
    if not isinstance(part, Mapping):
        return part
    if get_origin(annotation) is dict:
        return {key: _upgraded_part(get_args(annotation)[1], each, version) for key, each in part.items()}
    is_table = isinstance(annotation, type) and issubclass(annotation, Table)
    return annotation.upgraded(part, version) if is_table else part


def _explain(root: type[Table], problem: Any) -> str:
    location = problem["loc"]
    key = ".".join(map(str, location))
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    if problem["type"] == "missing":
        if isinstance(location[-1], int):
            return f"{'.'.join(map(str, location[:-1]))} has too few items: {problem['input']!r}"
        return f"{key} is missing"
    fields = _fields_at(root, location[:-1])
    if problem["type"] == "extra_forbidden":
        guess = difflib.get_close_matches(str(location[-1]), fields, n=1)
        hint = f" (did you mean {guess[0]}?)" if guess else ""
        return f"unknown key {key}{hint}; valid keys here: {', '.join(fields)}"
    rule = problem["msg"].replace("Input should", "must")
    if problem["type"] == "model_type":
        rule = f"must be a table with the keys {', '.join(_fields_at(root, location))}"
    elif problem["type"] == "tuple_type":
        rule = "must be a list such as [0.1, 0, 0]"
    elif location[-1] in fields:
        bounds = fields[location[-1]].metadata
        ends = [getattr(bound, side) for side in ("ge", "le") for bound in bounds if hasattr(bound, side)]
        if len(ends) == 2:
            whole = "whole " if fields[location[-1]].annotation is int else ""
            rule = f"must be a {whole}number from {ends[0]} to {ends[1]}"
    return f"{key} = {problem['input']!r:.60}: {rule}"


def _fields_at(table: Any, location: tuple[str | int, ...]) -> dict[str, Any]:
    for part in location:
        fields = getattr(table, "model_fields", None)
        if fields is not None:
            table = fields[part].annotation
            if type(None) in get_args(table):
                table = get_args(table)[0]
        elif get_args(table):  # a dict or list of tables
            table = get_args(table)[-1]
    return getattr(table, "model_fields", {})
