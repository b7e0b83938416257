"""Fine and Gray's regression of the cumulative incidence of one event among several."""

from recidia.api import Array, Observed
from recidia_plugins.regression.ratios import Ratio
from recidia_plugins.regression.risk_sets import RiskSets
from recidia_plugins.regression.subdistribution import SubdistributionSets
from recidia_plugins.survival.cox import Cox


class FineGray(Cox):
    """Proportional subdistribution hazards: a ratio above 1 means a higher risk by every horizon.

    It takes the options of `cox`, and with no competing event it is `cox`. Otherwise its standard errors are Fine
    and Gray's robust ones, which allow for the censoring curve being estimated.

    Examples
    --------
    >>> import pandas as pd
    >>> import recidia as rc
    >>> X = pd.DataFrame({"treated": [0, 1, 0, 1, 0, 1, 0, 1]})
    >>> y = pd.DataFrame({"time": [1, 2, 3, 4, 5, 6, 7, 8], "event": [1, 2, 1, 1, 2, 0, 1, 0]})
    >>> bool(rc.model("fine_gray").fit(X, y).summary().loc["treated", "ratio"] < 1)
    True
    """

    supports = ("competing",)
    ratio = Ratio(
        "subdistribution_ratios",
        "Subdistribution hazard ratio",
        "Above 1, more people have the event by any given time, whether because it comes sooner or because "
        "competing events come later.",
        kind="subdistribution",
    )

    def _risk_sets(self, observed: Observed, stratum: Array | None) -> RiskSets:
        return SubdistributionSets(observed, stratum)
