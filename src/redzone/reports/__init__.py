"""Findings and coverage, as text for people and as JSON for programs."""
