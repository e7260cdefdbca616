"""One unsupervised run of Splink for `finder.py`: read SHOP, train, predict, and write ANSWER.

Splink needs settings for each table. These are made from the column names, with its own comparison library
and the training steps of its tutorial. It clusters once, as a user would. The scorer clusters the
pairs at the other thresholds, outside Splink's time.
"""

import csv
import logging
import re
import sqlite3
import sys
from contextlib import closing
from itertools import product
from pathlib import Path

import duckdb
import splink.comparison_library as library
from find_answer import write_answer
from splink import DuckDBAPI, Linker, SettingsCreator, block_on

THRESHOLDS = (0.01, 0.1, 0.5, 0.9, 0.99, 0.9999, 0.999999, 0.99999999)
NAME = re.compile("name")
BIRTH = re.compile("dob|birth_date|date_of_birth|^b[ymd]_$")
UNIQUE = re.compile("email|phone|ssn|soc_sec|passport|licen|national")
POSTCODE = re.compile("postcode|zip")
STREET = re.compile("street$|address")


def load(shop: Path) -> tuple[duckdb.DuckDBPyConnection, list[str]]:
    export = shop.with_suffix(".csv")
    with closing(sqlite3.connect(shop)) as source, export.open("w", newline="", encoding="utf-8") as file:
        rows = source.execute("SELECT * FROM customers")
        columns = [re.sub(r"\W", "_", column[0].lower()) + "_" for column in rows.description[1:]]
        writer = csv.writer(file)
        writer.writerow(["id", *columns])
        writer.writerows(rows)
    cleaned = (
        f"nullif(right(regexp_replace({name}, '[^1-9]*([0-9]*)', '\\1', 'g'), 10), '') AS {name}"
        if "phone" in name
        else f"lower(trim({name})) AS {name}"
        for name in columns
    )
    database = duckdb.connect()
    database.execute(
        f"CREATE TABLE people AS SELECT id::INTEGER AS unique_id, {', '.join(cleaned)} "
        "FROM read_csv(?, header = true, all_varchar = true)",
        [str(export)],
    )
    return database, columns


def comparison(column: str) -> object:
    if "email" in column:
        return library.EmailComparison(column)
    if NAME.search(column):
        return library.NameComparison(column)
    if any(pattern.search(column[:-1]) for pattern in (BIRTH, UNIQUE, STREET)):
        return library.LevenshteinAtThresholds(column, [1, 2])
    return library.ExactMatch(column).configure(term_frequency_adjustments=True)


def main(shop: Path, answer: Path) -> None:
    logging.disable(logging.WARNING)
    database, columns = load(shop)
    [(count,)] = database.execute("SELECT count(*) FROM people").fetchall()
    names, births, unique, postcodes = (
        [column for column in columns if pattern.search(column)]
        for pattern in (NAME, BIRTH, UNIQUE, POSTCODE)
    )
    # Pairs seldom agree on a name that most customers lack, such as a second given name.
    filled = database.execute(
        f"SELECT {', '.join(f'count({name})' for name in names)} FROM people"
    ).fetchall()
    names = [name for name, known in zip(names, filled[0], strict=True) if known > count / 2]
    if count < 20_000:
        keys = [(column,) for column in names + births + unique + postcodes]
        training = [names, births or unique[:1]]
    else:
        # Narrow blocks, so that Splink's time does not go on comparing namesakes.
        keys = [(column,) for column in unique] + list(product(names, births))
        keys += [(*names, column) for column in postcodes]
        training = [unique[:1], names + postcodes]
    # As in any real use, a placeholder that thousands share is blanked before it becomes a block.
    for column in unique:
        database.execute(
            f"UPDATE people SET {column} = NULL WHERE {column} IN "
            f"(SELECT {column} FROM people GROUP BY ALL HAVING count(*) > 100)"
        )
    settings = SettingsCreator(
        link_type="dedupe_only",
        comparisons=[comparison(column) for column in columns],
        blocking_rules_to_generate_predictions=[block_on(*key) for key in keys],
        retain_matching_columns=False,
    )
    linker = Linker(DuckDBAPI(database).register("people"), settings)
    sure = [block_on(*names, column) for column in births + unique]
    linker.training.estimate_probability_two_random_records_match(sure, recall=0.6)
    linker.training.estimate_u_using_random_sampling(max_pairs=1e6, seed=1)
    for key in training:
        linker.training.estimate_parameters_using_expectation_maximisation(block_on(*key))
    predicted = linker.inference.predict(threshold_match_probability=THRESHOLDS[0])
    linker.clustering.cluster_pairwise_predictions_at_threshold(predicted, threshold_match_probability=0.99)
    pairs = database.execute(
        f"SELECT unique_id_l, unique_id_r, match_probability FROM {predicted.physical_name}"
    ).fetchall()
    write_answer(
        answer, {f"best threshold ({least})": [p[:2] for p in pairs if p[2] >= least] for least in THRESHOLDS}
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
