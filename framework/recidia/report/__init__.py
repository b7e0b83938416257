"""Draws the audit's frames and sets them on a page. It computes nothing."""

from recidia.report.page import write_report

__all__ = ["write_report"]
