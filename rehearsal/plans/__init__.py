"""The life of a plan, a module for each verb."""
