"""Built-in diagnostics."""

from recidia import DiagnosticSpec, hookimpl


@hookimpl
def recidia_diagnostics() -> list[DiagnosticSpec]:
    return []
