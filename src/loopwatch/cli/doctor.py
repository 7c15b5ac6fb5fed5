"""`loopwatch doctor`."""

import typer
from rich.text import Text

from loopwatch.cli._output import JsonOption, console, print_json
from loopwatch.cli.install import ClientOption, named_clients
from loopwatch.clients.registering.commands import find_program
from loopwatch.clients.registering.registration import Finding, Registration, registration
from loopwatch.core.safe_text import printable
from loopwatch.install.client_checks import check_client
from loopwatch.install.machine import Machine
from loopwatch.install.own_checks import check_loopwatch

_STYLES = {"ok": "green", "warning": "yellow", "fault": "bold red"}


def doctor(client: ClientOption = None, as_json: JsonOption = False) -> None:
    """Run the registered hooks for real, and say how to mend each fault."""
    sections = _examine(named_clients(client), named=bool(client))
    checks = [{"client": name, **finding._asdict()} for name, findings in sections.items() for finding in findings]
    faults = sum(check["level"] == "fault" for check in checks)
    if as_json:
        print_json({"version": 1, "ok": not faults, "checks": checks})
    else:
        for name, findings in sections.items():
            _show(registration(name).title if name else "loopwatch", findings)
        console().print(f"{faults} fault{'s' * (faults > 1)} to mend." if faults else "No faults.")
    raise typer.Exit(1 if faults else 0)


def _examine(clients: list[Registration], *, named: bool) -> dict[str | None, list[Finding]]:
    """Findings by client, and under None those about loopwatch itself."""
    machine = Machine()
    own = check_loopwatch(machine)
    found = {client.name: check_client(machine, client) for client in clients}
    watching = any(found.values())
    for client in clients:
        if not found[client.name] and (named or find_program(client.program)):
            # Somebody who has it in one assistant may not want it in the others.
            finding = Finding("fault", "No hooks are registered.", f"Run: loopwatch install --client {client.name}")
            found[client.name] = [finding._replace(level="warning") if watching and not named else finding]
    if not any(found.values()):
        fix = f"Run: loopwatch install --client NAME ({', '.join(found)})"
        own.append(Finding("fault", "No hooks are registered, and no assistant is on PATH.", fix))
    return {None: own} | {name: findings for name, findings in found.items() if findings}


def _show(title: str, findings: list[Finding]) -> None:
    out = console()
    out.print(title, style="bold")
    for level, message, fix in findings:
        out.print(Text.assemble((f"  {level:9}", _STYLES[level]), printable(message)), soft_wrap=True)
        if fix:
            out.print(f"  {'':9}{printable(fix)}", soft_wrap=True)
    out.print()
