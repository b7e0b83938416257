"""Parses the conditions of `where` and `subgroups`. Nothing is ever executed."""

import re
from collections.abc import Iterator
from typing import Any, NoReturn

from attrs import frozen

from recidia.arrays import Level
from recidia.errors import RecidiaError
from recidia.io.limits import MAX_CONDITION_DEPTH

_TOKEN = re.compile(
    r"""\s*(?: `(?P<column>[^`]+)` | "(?P<text>[^"]*)" | '(?P<quoted>[^']*)' | (?P<date>\d{4}-\d\d-\d\d)(?![\w.])
    | (?P<number>[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?![\w.]) | (?P<word>[^\W\d][\w.]*)
    | (?P<sign>[<>=!]=|[<>=&|()\[\],]) )""",
    re.VERBOSE,
)
_KEYWORDS = {"and", "or", "not", "in", "is"}
_SYNONYMS = {"&": "and", "|": "or", "=": "=="}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


@frozen
class Name:
    """A column in a condition."""

    text: str


@frozen
class Comparison:
    """`operator` is a comparison sign, `in` (with a tuple) or `missing`."""

    column: str
    operator: str
    value: Level | Name | tuple[Level, ...] = ()


@frozen
class Combination:
    """`operator` is `and`, `or` or `not`."""

    operator: str
    parts: "tuple[Condition, ...]"


Condition = Comparison | Combination


def comparisons(condition: Condition) -> Iterator[Comparison]:
    if isinstance(condition, Comparison):
        yield condition
    else:
        for part in condition.parts:
            yield from comparisons(part)


def columns_named(condition: Condition) -> list[str]:
    tests = list(comparisons(condition))
    return [test.column for test in tests] + [
        test.value.text for test in tests if isinstance(test.value, Name)
    ]


def parse(expression: str) -> Condition:
    if not isinstance(expression, str):
        raise RecidiaError(f'A condition must be text, such as "age < 25", not {expression!r}.')
    parser = _Parser(expression)
    condition = parser.joined("or", 0)
    parser.expect("end", "`and`, `or` or the end")
    return condition


class _Parser:
    """Recursive descent over (kind, value, position) tokens."""

    def __init__(self, expression: str) -> None:
        self.expression = expression.rstrip()
        self.tokens = list(self._read_tokens())
        self.at = 0

    def _read_tokens(self) -> Iterator[tuple[str, Any, int]]:
        at = 0
        while found := _TOKEN.match(self.expression, at):
            kind = str(found.lastgroup)
            text = found[kind]
            word = text.lower()
            if kind == "sign" or (kind == "word" and word in _KEYWORDS):
                yield _SYNONYMS.get(word, word), None, at
            elif kind == "word" and word in ("true", "false"):
                yield "value", word == "true", at
            elif kind in ("word", "column"):
                yield "name", Name(text), at
            elif kind == "number":
                yield (
                    "value",
                    int(text) if text.lstrip("+-").isdecimal() and len(text) < 300 else float(text),
                    at,
                )
            else:
                yield "value", text, at
            at = found.end()
        yield "end" if at == len(self.expression) else "unknown", None, at

    def fail(self, expected: str) -> NoReturn:
        rest = self.expression[self.tokens[self.at][2] :].strip()
        raise RecidiaError(
            f"The condition {self.expression[:200]!r} needs {expected} at {repr(rest[:40]) if rest else 'its end'}. "
            'Write it like age < 25, `Prior arrests` in [0, 1], sex == "F" or score is not missing.'
        )

    def accept(self, kind: str) -> bool:
        found = self.tokens[self.at][0] == kind
        self.at += found
        return found

    def expect(self, kind: str, expected: str) -> Any:
        if not self.accept(kind):
            self.fail(expected)
        return self.tokens[self.at - 1][1]

    def joined(self, operator: str, depth: int) -> Condition:
        parts: list[Condition] = []
        while not parts or self.accept(operator):
            parts.append(self.joined("and", depth) if operator == "or" else self.single(depth))
        return parts[0] if len(parts) == 1 else Combination(operator, tuple(parts))

    def single(self, depth: int) -> Condition:
        if depth > MAX_CONDITION_DEPTH:
            self.fail(f"no more than {MAX_CONDITION_DEPTH} levels of brackets")
        if self.accept("not"):
            return Combination("not", (self.single(depth + 1),))
        if self.accept("("):
            inner = self.joined("or", depth + 1)
            self.expect(")", "a closing bracket")
            return inner
        left = self.operand()
        if not isinstance(left, Name) or self.tokens[self.at][0] in _MIRRORED:
            return self.chain(left)
        is_test, negated = self.accept("is"), self.accept("not")
        if is_test:
            if str(getattr(self.tokens[self.at][1], "text", "")).lower() != "missing":
                self.fail("the word `missing`")
            self.at += 1
            test = Comparison(left.text, "missing")
        else:
            self.expect("in", "a comparison")
            test = Comparison(left.text, "in", self.values())
        return Combination("not", (test,)) if negated else test

    def operand(self) -> Any:
        return self.expect("name" if self.tokens[self.at][0] == "name" else "value", "a column or a value")

    def chain(self, left: Any) -> Condition:
        """One comparison, or several as in 18 <= age < 25."""
        tests: list[Condition] = []
        while (sign := self.tokens[self.at][0]) in _MIRRORED:
            self.at += 1
            right = self.operand()
            if isinstance(left, Name):
                tests.append(Comparison(left.text, sign, right))
            elif isinstance(right, Name):
                tests.append(Comparison(right.text, _MIRRORED[sign], left))
            else:
                self.at -= 1
                self.fail("a column (a name with spaces goes in backticks, not in quotes)")
            left = right
        if not tests:
            self.fail("a comparison")
        return Combination("and", tuple(tests))

    def values(self) -> tuple[Level, ...]:
        closing = ")" if self.accept("(") else self.expect("[", "a list in square brackets") or "]"
        values = [self.expect("value", "a number, or text in quotes")]
        while self.accept(",") and self.tokens[self.at][0] != closing:
            values.append(self.expect("value", "a number, or text in quotes"))
        self.expect(closing, "a comma or a closing bracket")
        return tuple(values)
