"""Finds components through entry points, and resolves their names."""

import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pkgutil import resolve_name

import pluggy
from attrs import evolve, frozen

from recidia import hooks
from recidia.errors import RecidiaError, cause_of, listed, suggest
from recidia.specs import DiagnosticSpec, EncoderSpec, ExplainerSpec, MetricSpec, ModelSpec, Spec

BUILT_IN = "recidia"
SCRIPT = "script"
HOOKS: dict[str, type[Spec]] = {
    "recidia_encoders": EncoderSpec,
    "recidia_models": ModelSpec,
    "recidia_metrics": MetricSpec,
    "recidia_explainers": ExplainerSpec,
    "recidia_diagnostics": DiagnosticSpec,
}


@frozen
class Entry:
    """A component, with the entry point and the distribution that brought it."""

    spec: Spec
    plugin: str
    distribution: str


@frozen
class BrokenPlugin:
    plugin: str
    distribution: str
    cause: str


class Registry:
    """The components on offer. A broken plugin is noted in `broken`, and the others keep working.

    Examples
    --------
    >>> rc.Registry().find("model", "cox").spec.outcomes
    ('survival',)
    """

    def __init__(self, points: Iterable[EntryPoint] | None = None) -> None:
        self.entries: list[Entry] = []
        self.broken: list[BrokenPlugin] = []
        for point in entry_points(group="recidia") if points is None else points:
            distribution = point.dist.name if point.dist else point.name
            try:
                specs = _specs_of(point.load())
            except (Exception, SystemExit) as error:
                self.broken.append(BrokenPlugin(point.name, distribution, cause_of(error)))
            else:
                self.entries += [Entry(spec, point.name, distribution) for spec in specs]

    def register(self, spec: Spec) -> None:
        """Add a component from a script. Registering a name again replaces it, as notebooks need."""
        if not isinstance(spec, tuple(HOOKS.values())):
            kinds = ", ".join(kind.__name__ for kind in HOOKS.values())
            raise RecidiaError(f"Register a spec ({kinds}), not {spec!r}.")
        if isinstance(spec.target, str) and spec.target.startswith("__main__:"):
            spec = evolve(spec, target=spec.load())  # a worker has another `__main__`, so it needs the object
        same = self._named(spec.kind, spec.name)
        if any(entry.distribution == BUILT_IN for entry in same):
            raise RecidiaError(f"{spec.name!r} is a built-in {spec.kind}. Give yours another name.")
        self.entries = [e for e in self.entries if not (e in same and e.distribution == SCRIPT)]
        self.entries.append(Entry(spec, SCRIPT, SCRIPT))

    def find(self, kind: str, name: str) -> Entry:
        """Resolve `name` or `plugin:name`. A built-in's plain name always means the built-in."""
        plugin, _, plain = name.rpartition(":")
        found = self._named(kind, plain)
        if plugin:
            found = [entry for entry in found if plugin in (entry.plugin, entry.distribution)]
        found = [entry for entry in found if entry.distribution == BUILT_IN] or found
        if len(found) == 1:
            return found[0]
        if found:
            options = [self.name_of(entry) for entry in found]
            raise RecidiaError(f"Several plugins offer the {kind} {name!r}. Write one of {listed(options)}.")
        hint = suggest(plain, (entry.spec.name for entry in self.entries if entry.spec.kind == kind))
        broken = "".join(f" The plugin {b.plugin!r} is broken: {b.cause}" for b in self.broken)
        raise RecidiaError(f"No installed plugin offers the {kind} {name!r}. {hint}{broken}")

    def matching(self, name: str, kind: str | None = None) -> list[Entry]:
        """Every component called `name`, and all that a plugin or a distribution of that name brings."""
        for broken in self.broken:
            if name in (broken.plugin, broken.distribution):
                raise RecidiaError(f"The plugin {name!r} is broken: {broken.cause}")
        entries = [entry for entry in self.entries if kind in (None, entry.spec.kind)]
        found = [
            e
            for e in entries
            if name in (e.spec.name, e.plugin, e.distribution)
            or name in (f"{e.plugin}:{e.spec.name}", f"{e.distribution}:{e.spec.name}")
        ]
        if not found:
            hint = suggest(name, (text for e in entries for text in (e.spec.name, e.distribution)))
            raise RecidiaError(f"No {kind or 'component'} or plugin is called {name!r}. {hint}")
        return found

    def name_of(self, entry: Entry) -> str:
        """The shortest name that means this entry alone."""
        rivals = [other for other in self._named(entry.spec.kind, entry.spec.name) if other is not entry]
        if not rivals or entry.distribution == BUILT_IN:
            return entry.spec.name
        shared = any(other.plugin == entry.plugin for other in rivals)
        return f"{entry.distribution if shared else entry.plugin}:{entry.spec.name}"

    def entry_of(self, component: object) -> Entry | None:
        """The entry whose target is this component's class. Imports nothing new."""
        for entry in self.entries:
            target = entry.spec.target
            if isinstance(target, str) and target.partition(":")[0] in sys.modules:
                try:
                    target = resolve_name(target)
                except (AttributeError, ValueError):
                    continue
            if target is type(component):
                return entry
        return None

    def defaults(self, kind: str, outcome: str, rows: int) -> list[str]:
        """The built-ins that suit a study. Installing a plugin never changes them."""
        built_in = (entry.spec for entry in self.entries if entry.distribution == BUILT_IN)
        return [s.name for s in built_in if s.kind == kind and rows in s.default_for.get(outcome, ())]

    def _named(self, kind: str, name: str) -> list[Entry]:
        return [entry for entry in self.entries if (entry.spec.kind, entry.spec.name) == (kind, name)]


def _specs_of(plugin: object) -> list[Spec]:
    # A manager for each plugin, so that one plugin's fault cannot touch another.
    manager = pluggy.PluginManager("recidia")
    manager.add_hookspecs(hooks)
    manager.register(plugin)
    implemented = [caller.name for caller in manager.get_hookcallers(plugin) or []]
    if not implemented:
        raise RecidiaError(f"It has no hook. Decorate one of {listed(HOOKS)} with @recidia.hookimpl.")
    specs: list[Spec] = []
    for hook in implemented:
        if hook not in HOOKS:
            raise RecidiaError(f"{hook!r} is not a hook. {suggest(hook, HOOKS)}")
        returned = next(iter(getattr(manager.hook, hook)()), None)
        if not isinstance(returned, list | tuple) or not all(isinstance(s, HOOKS[hook]) for s in returned):
            raise RecidiaError(f"{hook} must return a list of {HOOKS[hook].__name__}, not {returned!r}.")
        names = [spec.name for spec in returned]
        if repeated := sorted({name for name in names if names.count(name) > 1}):
            raise RecidiaError(f"{hook} repeats the name {listed(repeated)}.")
        specs += returned
    return specs


@cache
def default_registry() -> Registry:
    """The registry behind `rc.model` and its like, discovered on first use."""
    return Registry()


def register(spec: Spec) -> None:
    """Offer a component from a script or notebook, without packaging it.

    Examples
    --------
    >>> rc.register(rc.ModelSpec("lda", "sklearn.discriminant_analysis:LinearDiscriminantAnalysis", "LDA"))
    >>> rc.model("lda")
    LinearDiscriminantAnalysis()
    """
    default_registry().register(spec)
