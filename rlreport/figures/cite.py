"""The text that puts a figure or a table in a paper, and cites it."""

from rlreport.publish.paper.cite import bibtex, latex_figure, latex_table, plain

__all__ = ["bibtex", "latex_figure", "latex_table", "plain"]
