"""What `doctor` checks about sinks. It sends nothing: `loopwatch config --test-sinks` does."""

import time
from collections.abc import Iterator
from importlib.util import find_spec

from loopwatch.clients.registering.registration import HealthCheck
from loopwatch.install.machine import Machine
from loopwatch.runtime import sinks
from loopwatch.storage import faults


def check_sinks(machine: Machine, recent: list[faults.Fault]) -> Iterator[HealthCheck]:
    settings = machine.settings.values
    for name in sinks.in_use(settings):
        failures = [fault for fault in recent if fault.get("sink") == name]
        if name == "otlp" and not _has_otlp():
            fix = "Install loopwatch with its extra, as `loopwatch[otlp]`."
            yield HealthCheck("fault", "`otlp.endpoint` is set, but the OpenTelemetry SDK is missing.", fix)
        elif failures:
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(failures[-1]["time"]))
            count = f", {len(failures)} times in all" if len(failures) > 1 else ""
            fix = "Check its settings, then run: loopwatch config --test-sinks"
            yield HealthCheck("warning", f"Delivery failed ({when}{count}): {failures[-1]['message']}", fix)
        else:
            choice = settings[sinks.SINKS[name].choice_key]
            yield HealthCheck("ok", f"Alerts ({choice}) go to {name}, with no failure in the last week.")


def _has_otlp() -> bool:
    try:
        return find_spec("opentelemetry.exporter.otlp.proto.http") is not None
    except ImportError:
        return False
