"""interpret's explainable boosting machine."""

import recidia


@recidia.hookimpl
def recidia_models() -> list[recidia.ModelSpec]:
    return [
        recidia.ModelSpec(
            name="ebm",
            target="recidia_ebm.model:Ebm",
            summary="Explainable boosting machine: one learned shape for each feature",
            provides="exact_shap",
            raw_features=True,
            kit_options={"outer_bags": 2},
        )
    ]
