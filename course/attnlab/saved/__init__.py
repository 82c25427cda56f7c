"""Checking saved notebooks from the terminal."""
