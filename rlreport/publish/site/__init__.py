"""Findings, figures and provenance as pages."""
