"""One awkward study that has every section, and ways to read its page."""

import re
from base64 import b64decode
from functools import cache
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np

import recidia as rc
from tests.helpers import people

MARKUP, DOLLARS, FORMULA = "<b>x</b>", "$5-$10", "=1+1"
TITLE = "<script>alert(1)</script> & {by}"
RARE, OUTLIER = "rarity", 987.654


def cohort():
    """Three people are `RARE` in a group, a feature and a subgroup. One has an `OUTLIER`."""
    frame = people(500).rename(columns={"drink": f"drink {DOLLARS}"})
    frame["id"] = "person-" + frame["id"]
    frame["offence"] = frame["offence"].map({"drug": MARKUP, "theft": DOLLARS, "violent": FORMULA})
    frame["partner"] = frame["prior"] + np.random.default_rng(0).integers(3, size=len(frame))
    frame.loc[[5, 6, 7], "offence"] = RARE
    frame.loc[8, "prior"] = OUTLIER
    return frame


@cache
def full_result():
    drink = f"drink {DOLLARS}"
    features = rc.Features(
        numeric=["age<25", "prior", "partner"],
        nominal=["offence"],
        ordinal={drink: ["never", "some", "often"]},
        sets={MARKUP: ["prior", "age<25", drink], "_partner": ["partner"]},
    )
    outcome = rc.Outcome("arrest", time="weeks", horizons=[8, 20])
    data = rc.Dataset(cohort(), outcome, features, id="id", groups=["offence"], where="id != 'person-00009'")
    return rc.Experiment(
        data,
        encoders=["none", *(rc.use("filtered_target", window=size) for size in (1, 3))],
        models=["logistic", rc.use("score", column="decile", cutoffs=[5])],
        metrics=["brier", "auc", "recall"],
        subgroups=[f"offence == '{RARE}'", "prior >= 3", "id in ['person-00001', 'person-00002']"],
        validation=rc.Validation(folds=3),
        title=TITLE,
    ).run(jobs=1)


def svg_text(svg):
    return list(ElementTree.fromstring(svg).itertext())


class Page(HTMLParser):
    """The elements of a report, the text that a reader sees, and the text in each figure."""

    def __init__(self, path):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(path.read_text("utf-8"))
        sources = [image["src"] for image in self.all("img")]
        self.figures = [svg_text(b64decode(re.sub("^data:.*?,", "", source))) for source in sources]

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.text += text

    def all(self, tag):
        return [attributes for name, attributes in self.elements if name == tag]

    @property
    def parts(self):
        return [part["data-name"] for part in self.all("div") if "data-name" in part]
