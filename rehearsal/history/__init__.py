"""The record of what was done: exports, approvals, pruning and erasure."""
