"""A points table that an officer can add up on paper."""

import recidia


@recidia.hookimpl
def recidia_models() -> list[recidia.ModelSpec]:
    return [
        recidia.ModelSpec(
            name="scorecard",
            target="recidia_scorecard.model:Scorecard",
            summary="A few items with whole points, to add up on paper",
            provides=("exact_shap", "points"),
            raw_features=True,
        )
    ]


@recidia.hookimpl
def recidia_explainers() -> list[recidia.ExplainerSpec]:
    return [
        recidia.ExplainerSpec(
            name="points",
            target="recidia_scorecard.explainer:Points",
            summary="Each person's filled-in scorecard",
            provides="additive",
            needs="points",
        )
    ]
