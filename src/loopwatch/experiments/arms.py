"""An arm is one way to run the moment again: a model, an endpoint, and loopwatch on or off."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from loopwatch.core.safe_text import mask_secrets
from loopwatch.experiments import ReplayError

_FIELDS = ("name", "model", "url", "key_env", "loopwatch")


@dataclass(frozen=True)
class Arm:
    name: str
    model: str
    loopwatch: bool = False
    url: str = field(default="", repr=False)
    key: str = field(default="", repr=False)

    @property
    def endpoint(self) -> str:
        return host_of(self.url)


def host_of(url: str) -> str:
    """The part of an address that is fit to show: its user, path and query may each hold a key."""
    return urlsplit(url).netloc.rpartition("@")[2]


def parse_arms(specs: Sequence[str], logged_model: str, environ: Mapping[str, str]) -> list[Arm]:
    """With no specs, the session's own model without and with loopwatch."""
    arms: list[Arm] = []
    for number, spec in enumerate(specs or ("loopwatch=off", "loopwatch=on"), 1):
        try:
            arm = _parse(spec, logged_model, environ)
            if any(other.name == arm.name for other in arms):
                raise ValueError("an earlier arm has the same name: set one apart with name=")
        except ValueError as error:
            # An arm is named by its place and never quoted, since it may hold a key.
            raise ReplayError(f"--arm number {number}: {error}") from None
        arms.append(arm)
    return arms


def _parse(spec: str, logged_model: str, environ: Mapping[str, str]) -> Arm:
    fields: dict[str, str] = {}
    for part in filter(str.strip, spec.split(",")):
        name, value = part.split("=", 1) if "=" in part else ("model", part)
        name, value = name.strip().lower().replace("-", "_"), value.strip()
        if name not in _FIELDS:
            raise ValueError(f"unknown field; the fields are {', '.join(_FIELDS)}")
        if name in fields:
            raise ValueError(f"{name} is given twice; each arm takes an --arm of its own")
        if not value:
            raise ValueError(f"{name} has no value")
        fields[name] = value

    model, url, switch = fields.get("model", logged_model), fields.get("url", ""), fields.get("loopwatch", "off")
    if not model:
        raise ValueError("the log names no model, so give model=")
    if "://" in model or model.lower() in ("on", "off"):
        raise ValueError("a value without a field is a model; write url=... or loopwatch=...")
    if any(mask_secrets(shown) != shown for shown in (model, fields.get("name", ""))):
        raise ValueError("that looks like a key: put it in an environment variable, and name that with key_env=")
    if switch.lower() not in ("on", "off"):
        raise ValueError("loopwatch must be on or off")
    if url and not re.match(r"(?i)https?://[^/\s]", url):
        raise ValueError("url must begin with http:// or https://")
    key = environ.get(fields["key_env"], "") if "key_env" in fields else ""
    if "key_env" in fields and not key:
        raise ValueError("key_env must name an environment variable that is set")
    watched = switch.lower() == "on"
    usual_name = model + (f" at {host_of(url)}" if url else "") + (" + loopwatch" if watched else "")
    return Arm(fields.get("name", usual_name), model, watched, url, key)
