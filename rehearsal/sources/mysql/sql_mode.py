"""The two values of `sql_mode` that a session uses."""

# Zero dates and a zero key have to go back in as they came out.
LENIENT = "NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION"
STRICT = f"STRICT_ALL_TABLES,{LENIENT}"
