"""`recidia plugins`."""

from recidia.cli.output import say, say_table
from recidia.errors import RecidiaError, cause_of, suggest
from recidia.registry import HOOKS, Entry, Registry, default_registry


def show_components() -> None:
    registry = default_registry()
    for kind in (spec.kind for spec in HOOKS.values()):
        rows = [_row(registry, entry) for entry in registry.entries if entry.spec.kind == kind]
        say_table(f"{kind.capitalize()}s", ["name", "outcomes", "from", "summary"], rows)
    for broken in registry.broken:
        say(f"Broken plugin {broken.plugin!r} from {broken.distribution}: {broken.cause}", "red")


def _row(registry: Registry, entry: Entry) -> list[str]:
    spec = entry.spec
    missing = " ".join(spec.missing_packages())
    summary = f"{spec.summary} (needs: pip install {missing})" if missing else spec.summary
    return [registry.name_of(entry), ", ".join(spec.outcomes), entry.distribution, summary]


def run_checks(name: str) -> bool:
    """Whether every check passed."""
    from recidia.conformance import checks_for

    registry = default_registry()
    for broken in registry.broken:
        if name in (broken.plugin, broken.distribution):
            raise RecidiaError(f"The plugin {name!r} is broken: {broken.cause}")
    entries = [
        e for e in registry.entries if name in (e.spec.name, f"{e.plugin}:{e.spec.name}", registry.name_of(e))
    ]
    entries = entries or [e for e in registry.entries if name in (e.plugin, e.distribution)]
    if not entries:
        hint = suggest(name, (entry.spec.name for entry in registry.entries))
        raise RecidiaError(f"No component or plugin is called {name!r}. {hint}")
    passed = failed = 0
    for entry in entries:
        say(f"{entry.spec.kind} {registry.name_of(entry)}", "bold")
        for check in checks_for(registry.name_of(entry), entry.spec.kind):
            try:
                check.run()
            except Exception as error:
                say(f"  FAIL {check.name}: {cause_of(error)}", "red")
                failed += 1
            else:
                say(f"  ok   {check.name}")
                passed += 1
    say(f"{passed} checks passed and {failed} failed.")
    return not failed
