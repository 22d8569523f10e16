"""Every public name, one to a line."""

import inspect
from enum import Enum

import typer.main
from pydantic import BaseModel
from temporalio.workflow import _Definition

import ntf_client
import ntf_client.codec
import ntf_client.testing
from cli.main import app as commands
from ntf.config import Config
from workflows.approval import Approval


def public_surface(app):
    modules = ntf_client, ntf_client.codec, ntf_client.testing
    client = [name for module in modules for name in _client(module)]
    return {*_http(app.openapi()), *_commands(), *client, *_temporal(), *_variables()}


def _http(document):
    def fields(schema, seen=()):
        """Names as a caller sees them, so that renaming a class removes nothing."""
        if (reference := schema.get("$ref")) and reference not in seen:
            target = document["components"]["schemas"][reference.rpartition("/")[2]]
            yield from fields(target, (*seen, reference))
        for part in (*schema.get("anyOf", ()), *filter(None, [schema.get("items")])):
            yield from fields(part, seen)
        for name, part in schema.get("properties", {}).items():
            yield name
            yield from (f"{name}.{inner}" for inner in fields(part, seen))

    def body(message):
        return fields(message.get("content", {}).get("application/json", {}).get("schema", {}))

    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            yield route
            for parameter in operation.get("parameters", ()):
                if parameter.get("in") == "query":
                    yield f"{route} ?{parameter['name']}"
            yield from (f"{route} <{name}" for name in body(operation.get("requestBody", {})))
            for status, response in operation["responses"].items():
                if status.startswith("2"):
                    yield from (f"{route} >{name}" for name in body(response))


def _commands(command=None, name="ntf"):
    command = command or typer.main.get_command(commands)
    yield name
    yield from (f"{name} {flag}" for p in command.params for flag in p.opts if flag[0] == "-")
    if hasattr(command, "list_commands"):
        for child in command.list_commands(None):
            yield from _commands(command.get_command(None, child), f"{name} {child}")


def _client(module):
    def arguments(name, function):
        yield name
        yield from (f"{name} {argument}" for argument in inspect.signature(function).parameters)

    for name in module.__all__:
        value, name = getattr(module, name), f"{module.__name__}.{name}"
        if not inspect.isclass(value):
            yield from arguments(name, value)
        elif issubclass(value, BaseModel | Enum):
            members = value.model_fields if issubclass(value, BaseModel) else value.__members__
            yield from (f"{name} {member}" for member in members)
        else:
            for method, function in vars(value).items():
                if inspect.isfunction(function) and (method == "__init__" or method[0] != "_"):
                    yield from arguments(f"{name}.{method}", function)


def _temporal():
    workflow = _Definition.must_from_class(Approval)
    for kind in ("signals", "updates", "queries"):
        yield from (f"{workflow.name} {kind} {name}" for name in getattr(workflow, kind) if name)


def _variables():
    return (f"NTF_{name.upper()}" for name in Config.model_fields)
