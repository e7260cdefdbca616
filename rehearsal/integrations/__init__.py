"""Hosts that Rehearsal plugs into."""
