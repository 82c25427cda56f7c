"""Checking an answer: `observe` runs it, `judge` scores it, `diagnose` explains it."""
