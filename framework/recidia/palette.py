"""Colours for every figure, distinct under the common kinds of colour blindness (Okabe and Ito)."""

SERIES = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
EVENT = "#D55E00"
NO_EVENT = "#5E3C99"
MUTED = "#767676"
