"""What is known of shell commands: which provably only read, and which of their words may vary."""

import re
from collections.abc import Sequence

_ANY = r".*"

# Every word that starts with a dash must match. `_ANY` marks a command with no option that writes or runs.
_READ_OPTIONS = {
    **dict.fromkeys(
        ("basename", "cat", "cmp", "comm", "cut", "dirname", "du", "echo", "egrep", "fgrep", "grep", "head"),
        _ANY,
    ),
    **dict.fromkeys(
        ("ls", "md5sum", "nl", "pwd", "readlink", "realpath", "sha256sum", "stat", "tr", "true", "wc"), _ANY
    ),
    "diff": r"-[abBciNqruw]+|-U\d*|--(brief|recursive|unified(=\d+)?)",
    "file": r"-[bi]+|--mime(-type)?",
    "find": r"-(i?name|i?path|i?regex|type|(max|min)depth|not|o|a|or|and|prune|print0?|empty|size|newer)"
    r"|-[acm](time|min)|-\d+[ckMG]?",
    "rg": r"-[cFhHiIlnNoSsuvwx]+|-[ABCm]\d*|-[egtT]|--(files|hidden|count|no-heading|line-number|json)"
    r"|--(glob|type|max-count)(=.*)?|--files-with-matches|--ignore-case|--fixed-strings",
    "sort": r"-[bdfghinrsuV]+|-k[\d,.bdfgnr]*|-t.?",
    "tail": r"-[nc]\+?\d*|-\d+|-[qv]",
    "tree": r"-[adfF]+|-[LI]",
    "uniq": r"-[cdiu]+",
    "which": r"-a",
}
_GIT_HISTORY = (
    r"--|-\d+|-n\d*|-[pswb]|-U\d+|--(oneline|stat|shortstat|numstat|name-only|name-status|cached|staged|graph)"
    r"|--(all|decorate|follow|no-color|no-merges|no-patch|reverse)|--(max-count|since|until|author|grep)=.*"
)
_GIT_OPTIONS = {
    **dict.fromkeys(("diff", "log", "show"), _GIT_HISTORY),
    "blame": r"--|-[wls]+|-L[\d,+]*",
    "branch": r"-[arv]+|--(all|list|show-current)",
    "grep": r"--|-[cEFilnvw]+|-[ABC]\d*",
    "ls-files": r"--|-[cmo]+|--(cached|modified|others|exclude-standard)",
    "rev-parse": r"--(abbrev-ref|short|show-toplevel|verify)",
    "status": r"--|-[sb]+|--(short|branch|porcelain)",
}
_PRINT_LINES = re.compile(r"(\d+|\$)(,(\d+|\$))?p(; ?(\d+|\$)(,(\d+|\$))?p)*")

_NETWORK = re.compile(r"curl|wget|ssh|scp|sftp|rsync|nc|gh|aws|gcloud|az|kubectl|mail|sendmail")
# These run their words, or what is piped to them, as code.
_RUNNERS = re.compile(
    r"eval|exec|source|\.|command|builtin|env|sudo|doas|su|ssh|xargs|parallel|watch|time|timeout|nice|nohup"
    r"|setsid|stdbuf|flock|chroot|strace|busybox|trap|alias|let|test|printf|read|at|crontab|tmux|screen"
    r"|npx|uvx|psql|mysql|sqlite3|duckdb|redis-cli|mongosh|hermes|rehearsal"
)
# Their first operand is a program.
_INTERPRETERS = re.compile(
    r"(ba|da|z|k|c|tc|fi|a)?sh|pwsh|powershell|(python|pypy|perl|ruby|php|lua)[\d.]*|node|deno|bun|Rscript"
    r"|g?sed|[gmn]?awk|jq|yq"
)
_CODE_OPTION = re.compile(
    r"-[a-zA-Z]*[ce]|--?(eval|exec|execdir|execute|ok|okdir|command|expression|pre)(=.*)?"
)
_SUBCOMMANDS = re.compile(
    r"git|gh|npm|pnpm|yarn|pip3?|uv|poetry|cargo|go|make|docker|podman|kubectl|systemctl"
)
_RUN_SUBCOMMANDS = ("run", "exec", "x", "config", "submodule", "bisect", "rebase", "filter-branch")


def is_external(name: str, words: Sequence[str]) -> bool:
    """Whether a command reaches other machines."""
    if name == "git" and words:
        return words[0] in ("push", "pull", "fetch", "clone")
    return bool(_NETWORK.fullmatch(name))


def only_reads(name: str, words: Sequence[str], *, expands: bool) -> bool:
    """Whether a command can only read when it is given these words.

    `expands` says that a word holds a wildcard, which a file's name could turn into any option.
    """
    allowed = _READ_OPTIONS.get(name)
    if allowed == _ANY:
        return True
    if expands:
        return False
    if name == "git" and words:
        name, allowed, words = f"git {words[0]}", _GIT_OPTIONS.get(words[0]), words[1:]
    operands = [word for word in words if not word.startswith("-")]
    if name == "cd":
        # It moves the session's shell, so only a move that is the same when repeated will do.
        return len(words) == 1 and words[0].startswith("/")
    if name == "sed" and operands and _PRINT_LINES.fullmatch(operands[0]):
        allowed = "-n"
    if (name == "uniq" and len(operands) > 1) or (name == "git branch" and operands):
        return False
    return allowed is not None and all(re.fullmatch(allowed, w) for w in words if w.startswith("-"))


def first_free_word(name: str, words: Sequence[str]) -> int | None:
    """Return the position from which operands are only data, or None if the command may run them."""
    name = name.rpartition("/")[2]
    if name == "cd":
        return len(words)
    if name in _READ_OPTIONS and only_reads(name, words, expands=False):
        return 0
    if _RUNNERS.fullmatch(name) or any(map(_CODE_OPTION.fullmatch, words)):
        return None
    if _SUBCOMMANDS.fullmatch(name):
        return 1 if words and not words[0].startswith("-") and words[0] not in _RUN_SUBCOMMANDS else None
    if _INTERPRETERS.fullmatch(name):
        # Any other option may take a value, and so move the program to a later word.
        harmless_option = "-n" if name == "sed" else "-m"
        start = 1 if words and words[0] == harmless_option else 0
        named = len(words) > start and not words[start].startswith(("-", "/dev/"))
        return start + 1 if named and "rehearsal" not in words else None
    return 0
