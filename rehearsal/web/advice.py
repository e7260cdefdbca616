"""A refusal's next step in the app's own words, where the core names a command that has a button here."""

import re

_REWORDED = {
    r" See `rehearsal (plans|pairs|review[^`]*)`\.": "",
    r"See `rehearsal find [^`]*`": "Look under “Needs a look”",
    # The notice is about an application of ours, and not about a write that the shop itself left unfinished.
    r"Run `rehearsal recover`(?!, or open)": "Use the notice at the top of the page",
    r" with `rehearsal refresh \w+`": "",
    r"by `rehearsal refresh`": "by rehearsing again",
    r"with `rehearsal (configure|pairs)`": "on the Database page",
    r"with `rehearsal add`": "on the Start page",
    r"choose it with --merge": "choose it under Merges",
    r" (?=These take no part in a merge)": "\n\n",
    r"with --allow-inert": "in the options",
    r"--allow-inert does": "accepting views and triggers does",
    r"Correct this mapping, save it as a TOML file and pass it with --mapping:": (
        "Put the right names into this mapping, and try again:"
    ),
}


def reworded(message: str) -> str:
    for pattern, words in _REWORDED.items():
        message = re.sub(pattern, words, message)
    return message
