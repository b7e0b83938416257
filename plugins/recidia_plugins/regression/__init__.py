"""What the regression models share: their terms, Cox's partial likelihood, inference and tables of ratios."""
