"""What a column's name suggests. Each pattern is searched for in the name's words."""

import re

ID = r"\b(id|identifier|uid|uuid|ssn|caseid|personid|pid|row ?names?)\b|^unnamed"
PERSON = (
    r"\b(person|personid|offender|client|patient|subj(ect)?|inmate|prisoner|parolee|probationer|participant"
    r"|respondent|defendant|youth)\b"
)
PERSON_KEY = rf"{ID}|{PERSON}( (no|nr|num|number|key))?$"
CENSORED = (
    r"^(?!.*\b(not|non|un)\b).*\b((is|r|right)?cens([ou]r\w*|flag|ind)?|cnsr|zensiert|no ?event"
    r"|(event|arrest|offen[cs]e|conviction|recidivism) ?free)\b"
)
_UNIT = r"(time|t|date|day|week|month|year|period|interval|age|obs)s?"
ENTRY = rf"^({_UNIT} )?((t ?)?start|entry|enter(ed)?|from|begin|t ?0|time ?0)( {_UNIT})?$"
PERIOD = rf"^({_UNIT} )?((t ?)?stop|end|exit|to|until|wave|quarter|t ?1|{_UNIT})( {_UNIT})?$"
_PEOPLE = r"(people|persons|cases|offenders|individuals|records|releases)"
COUNT = rf"^((counts?|cnt|n|freq|frequency|f ?weight|total|num|number|tally)( (of )?{_PEOPLE})?|{_PEOPLE}( count)?)$"


def suggests(pattern: str, name: str) -> bool:
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z\d])", " ", name).lower().strip()
    return bool(re.search(pattern, words))
