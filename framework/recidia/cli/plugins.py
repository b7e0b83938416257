"""`recidia plugins`."""

from recidia.cli.output import say, say_table
from recidia.errors import cause_of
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
    """Whether no check failed."""
    from recidia.conformance import Skipped, checks_for

    registry = default_registry()
    passed = skipped = failed = 0
    for entry in registry.matching(name):
        say(f"{entry.spec.kind} {registry.name_of(entry)}", "bold")
        for check in checks_for(entry.spec):
            try:
                check.run()
            except Skipped as reason:
                say(f"  skip {check.name}: {reason}", "yellow")
                skipped += 1
            except (Exception, SystemExit) as error:
                say(f"  FAIL {check.name}: {cause_of(error)}", "red")
                failed += 1
                if check.name.startswith("loading"):  # every other check would fail for the same cause
                    break
            else:
                say(f"  ok   {check.name}")
                passed += 1
    say(f"{passed} checks passed, {skipped} were skipped and {failed} failed.")
    return not failed
