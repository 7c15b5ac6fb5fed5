"""Describes what a program can rely on. Run by a release's own Python, it prints that release's description."""

import inspect
import json

import typer.main

import loopwatch
from loopwatch.cli.app import build


def _parameters(function):
    return [
        {"name": name, "kind": parameter.kind.name, "required": parameter.default is parameter.empty}
        for name, parameter in inspect.signature(function).parameters.items()
    ]


def python_api():
    """The parameters of each public class and of each of its public methods."""
    api = {}
    for name in loopwatch.__all__:
        offered = getattr(loopwatch, name)
        if inspect.isclass(offered) and issubclass(offered, Exception):
            api[name] = []
            continue
        api[name] = _parameters(offered)
        for method, function in inspect.getmembers(offered, inspect.isfunction):
            if not method.startswith("_"):
                api[f"{name}.{method}"] = _parameters(function)
    return api


def commands(command=None, name="loopwatch"):
    """Each command's flags, with whether they take a value, and how many arguments it takes and needs."""
    command = command or typer.main.get_command(build())
    options = [parameter for parameter in command.params if parameter.param_type_name == "option"]
    found = {
        name: {
            "flags": {flag: not option.is_flag for option in options for flag in option.opts},
            "arguments": len(command.params) - len(options),
            "required": sum(parameter.required for parameter in command.params),
        }
    }
    for word, subcommand in getattr(command, "commands", {}).items():
        found |= commands(subcommand, f"{name} {word}")
    return found


def key_paths(value, path=""):
    """Where a JSON value has keys: {"a": [{"b": 1}]} gives ".a" and ".a[].b"."""
    if isinstance(value, list):
        return {found for item in value for found in key_paths(item, f"{path}[]")}
    if isinstance(value, dict):
        return {found for key in value for found in (f"{path}.{key}", *key_paths(value[key], f"{path}.{key}"))}
    return set()


if __name__ == "__main__":
    print(json.dumps({"python": python_api(), "commands": commands()}))
