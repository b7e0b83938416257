"""Builds features and outcomes from tables of dated records, such as charges and custody spells."""
