"""Tools as plain functions, whose names, signatures and docstrings are what agent frameworks read."""

import json
import keyword
import operator
import re
from collections.abc import Callable, Iterable
from functools import reduce
from inspect import Parameter, Signature
from types import GenericAlias
from typing import Any, Literal

from remit._agent import Agent
from remit._http import RemitError
from remit._values import Outcome, Tool

SCALARS = {"string": str, "integer": int, "number": float, "boolean": bool, "object": dict[str, Any], "null": None}
LONGEST_WAIT_S = 45


def functions(agent: Agent) -> list[Callable[..., str]]:
    """One function for each granted tool, and `remit_wait` if one may have to wait.

    Each returns its outcome as JSON text. A denial is returned too, so that the model can read what to do next.
    """

    def remit_wait(action: str) -> str:
        """Wait a while for an action that needs approval or has not finished. It approves nothing."""
        return _for_a_model(lambda: _wait(agent, action))

    tools = agent.tools()
    waiting = [remit_wait] if any(tool.may_wait for tool in tools) else []
    return [*(_function(agent, tool) for tool in tools), *waiting]


def _function(agent: Agent, tool: Tool) -> Callable[..., str]:
    schemas, required = tool.input_schema["properties"], tool.input_schema["required"]
    names = _by_identifier(schemas)

    def call(**given: object) -> str:
        return _for_a_model(lambda: agent.propose(tool.name, {names.get(key, key): it for key, it in given.items()}))

    parameters = [
        Parameter(identifier, Parameter.KEYWORD_ONLY, annotation=_annotation(schemas[name]))
        if name in required
        else Parameter(identifier, Parameter.KEYWORD_ONLY, annotation=_annotation(schemas[name]), default=None)
        for identifier, name in names.items()
    ]
    notes = [f"    {identifier}: {_note(schemas[name])}" for identifier, name in names.items()]
    call.__name__ = call.__qualname__ = tool.name
    call.__doc__ = "\n".join([tool.description, "", "Args:", *notes]) if notes else tool.description
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters} | {"return": str}
    vars(call)["__signature__"] = Signature(parameters, return_annotation=str)
    return call


def _wait(agent: Agent, action: str) -> Outcome:
    outcome = agent.outcome(action)
    return outcome if outcome.is_final or outcome.needs_operator else agent.outcome(action, wait_s=LONGEST_WAIT_S)


def _for_a_model(ask: Callable[[], Outcome]) -> str:
    try:
        return ask().text
    except RemitError as error:
        return json.dumps({"error": str(error), "retry": error.retry})


def _by_identifier(names: Iterable[str]) -> dict[str, str]:
    """`from` becomes `from_`, and `dry-run` becomes `dry_run`."""
    found: dict[str, str] = {}
    for name in sorted(names, key=lambda name: not name.isidentifier()):
        identifier = re.sub(r"^(?=[\d_])", "arg", re.sub(r"\W", "_", name))
        while keyword.iskeyword(identifier) or identifier in found:
            identifier += "_"
        found[identifier] = name
    return found


def _annotation(schema: dict[str, Any]) -> Any:
    if "anyOf" in schema:
        return reduce(operator.or_, map(_annotation, schema["anyOf"]))
    if "enum" in schema:
        return Literal[tuple(schema["enum"])]
    if schema["type"] == "array":
        return GenericAlias(list, _annotation(schema["items"]))
    return SCALARS[schema["type"]]


def _note(schema: dict[str, Any]) -> str:
    """An annotation cannot give a record's fields, so the schema is told too wherever it has any."""
    description, text = schema.get("description"), json.dumps({k: v for k, v in schema.items() if k != "description"})
    if not description:
        return f"Matches {text}"
    return f"{description}. Matches {text}" if '"properties"' in text else str(description)
