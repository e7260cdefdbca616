"""Searching a connected source for duplicates, caching the results, and browsing its customers."""
