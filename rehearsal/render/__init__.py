"""Reports as text, written once for the terminal and for slash commands.

Each function of these modules returns a `report.Report`: print it with Rich, or take its `plain()` text.
`prefix` is how the reader starts a command, such as `rehearsal` or `/rehearsal`. Nothing is imported here,
so that `text` can be had without the cost of Rich.
"""
