import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rehearsal.kata.routine import shell

EFFECTS = {
    "read": [
        "wc -l a.py",
        "grep -rn 'x' src | sort -u | head -5",
        "cd /repo && git diff --stat",
        "sed -n '1,20p' a.py",
        "find . -name '*.py' 2>/dev/null",
    ],
    "external": ["curl https://example.com", "git push", "cat a | ssh host"],
    "unknown": [
        "git diff --output=x",
        "git branch new",
        "sort -o out in",
        "sort *",
        "uniq in out",
        "sed -n 'w out' in",
        "sed -i 1p in",
        "find . -delete",
        "rg --pre cat x",
        "cat a > b",
        "cat $(ls)",
        'cat "$HOME"',
        "cat a; rm a",
        "cat a\nrm a",
        "cat a &",
        "./wc a",
        "PATH=. wc a",
        "cat 'a",
    ],
}


@pytest.mark.parametrize(("effect", "command"), [(e, c) for e, commands in EFFECTS.items() for c in commands])
def test_a_command_is_classified_by_its_options_too(effect, command):
    assert shell.parse(command).effect == effect


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ('grep -n "two words" a.py', ("two words", "a.py")),
        ("cat a > out", ("a",)),
        ("sed -n 1,5p a.py", ("a.py",)),
        ("awk '{print}' a.py", ("a.py",)),
        ("python run.py case", ("case",)),
        ("sh -c 'ls'", ()),
        ("python -c 'pass'", ()),
        ("echo ls | sh", ()),
        ("find . -exec rm a ';'", ()),
        ("sudo cat a", ()),
    ],
)
def test_only_words_that_are_data_may_vary(command, words):
    assert shell.parse(command).words == words


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("a '\"\\$`!*~#(){}é", min_size=1, max_size=8), min_size=1, max_size=5))
def test_a_real_shell_reads_a_quoted_value_back(values):
    words = [shell.quote(value, style) for value in values for style in ("", "'", '"')]
    output = subprocess.check_output("printf '%s\\n' " + " ".join(words), shell=True, encoding="utf-8")
    assert output.splitlines() == [value for value in values for _ in range(3)]
