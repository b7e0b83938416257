"""Sets the content of one or more studies on a standalone HTML page."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from weakref import WeakKeyDictionary

from jinja2 import Environment, PackageLoader, StrictUndefined

from recidia import __version__
from recidia.audit.auditor import Auditor
from recidia.report.content import Content, Part, brief_of, content_of, rendered, table_of
from recidia.report.images import embedded

# With the findings and the page's own text, this keeps the file under 5 MB.
_ROOM_FOR_EXHIBITS = 4_300_000
# Drawing is slow, and a study may stand on several pages.
_drawn: WeakKeyDictionary[Auditor, dict[str, str]] = WeakKeyDictionary()


# Calls each function, in whatever way, and gives their results in order.
Calling = Callable[[Sequence[Callable[[], str]]], Iterable[str]]


def in_turn(functions: Sequence[Callable[[], str]]) -> Iterable[str]:
    return (function() for function in functions)


def page(auditors: Sequence[Auditor], calling: Calling = in_turn) -> str:
    """One page that holds each study with its own verdict, and needs no network."""
    contents, room = list(map(content_of, auditors)), _ROOM_FOR_EXHIBITS
    set_parts = [_set(*study, calling) for study in zip(auditors, contents, strict=True)]
    every = [
        (part, html) for content, html in zip(contents, set_parts, strict=True) for part in content.parts
    ]
    # The diagnostics get room first, so that no component can crowd them out.
    for part, html in sorted(every, key=lambda pair: bool(pair[0].source)):
        if (size := len(html[part.name].encode())) > room:
            notice = f"Left out to keep the file small. In Python, see result.table({part.name!r})."
            html[part.name] = _part(Part(part.name, part.title, source=part.source, notice=notice))
        else:
            room -= size
    studies = [{"content": content, "html": html} for content, html in zip(contents, set_parts, strict=True)]
    return _render("page.html", studies=studies, version=__version__)


def summary(auditor: Auditor) -> str:
    """The verdict and, for a comparison, the ranking, for a notebook."""
    context = auditor.context
    return _render(
        "summary.html",
        title=context.settings.title,
        doubts=[sentence.text for sentence in auditor.conclusions if sentence.topic == "doubt"],
        brief=brief_of(auditor)[:-1],
        table=None if context.is_validation else table_of(auditor.exhibit("ranking"), context),
    )


def _set(auditor: Auditor, content: Content, calling: Calling) -> dict[str, str]:
    """Each part's HTML, by its name."""
    drawn = _drawn.setdefault(auditor, {})
    figures = [part for part in content.parts if part.figure and part.name not in drawn]
    _templates().get_template("part.html")  # compiled once, before any process is forked
    drawn.update(
        zip((part.name for part in figures), calling([partial(_part, part) for part in figures]), strict=True)
    )
    return {part.name: drawn.get(part.name) or _part(part) for part in content.parts}


def _part(part: Part) -> str:
    part, image = rendered(part, embedded)
    return _render("part.html", part=part, image=image)


@cache
def _templates() -> Environment:
    loader = PackageLoader("recidia.report")
    return Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )


def _render(template: str, **values: object) -> str:
    return _templates().get_template(template).render(**values)
