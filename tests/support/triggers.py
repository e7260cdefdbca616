"""Triggers written once for all three dialects, on a small shop with a stamp and a log."""

from support import shops

STAMPS = ("customers", "orders")


def stamped_shop(empty):
    """The plain shop with `touched` in both tables, a `log`, and an unrelated table `stock`."""
    key = {"sqlite": "INTEGER", "postgresql": "serial", "mysql": "INTEGER AUTO_INCREMENT"}[empty.dialect]
    columns = "".join(f"ALTER TABLE {table} ADD touched INTEGER NOT NULL DEFAULT 0;" for table in STAMPS)
    return empty.run(
        f"""{shops.PLAIN} {columns}
        CREATE TABLE log (id {key} PRIMARY KEY, customer_id INTEGER);
        INSERT INTO log (customer_id) VALUES (900);
        CREATE TABLE stock (id INTEGER PRIMARY KEY, units INTEGER);
        INSERT INTO stock VALUES (1, 5), (2, 7);
        """
    )


def create(shop, name, table, event, statement, *, timing="AFTER", behind_function=False):
    """Create a row trigger that runs one statement. SQLite has no functions to put it behind."""
    head = f"CREATE TRIGGER {name} {timing} {event} ON {table} FOR EACH ROW"
    if shop.dialect == "postgresql":
        if behind_function:
            shop.run(f"CREATE FUNCTION {name}_helper() RETURNS void LANGUAGE sql AS $$ {statement} $$")
            statement = f"PERFORM {name}_helper()"
        return shop.run(f"{function(name, statement)}; {head} EXECUTE FUNCTION {name}()")
    if shop.dialect == "mysql" and behind_function:
        shop.run(f"CREATE PROCEDURE {name}_helper() BEGIN {statement}; END")
        statement = f"CALL {name}_helper()"
    return shop.run(f"{head} BEGIN {statement}; END")


def function(name, statement):
    """The PostgreSQL function of a trigger."""
    body = f"BEGIN {statement}; RETURN coalesce(NEW, OLD); END"
    return f"CREATE OR REPLACE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ {body} $$"


def setting(shop, name, table, column, value, event="UPDATE"):
    """Create a trigger that sets a column of the row being written, in the dialect's own way."""
    if shop.dialect == "sqlite":
        return create(shop, name, table, event, f"UPDATE {table} SET {column} = {value} WHERE id = NEW.id")
    statement = f"NEW.{column} := {value}" if shop.dialect == "postgresql" else f"SET NEW.{column} = {value}"
    return create(shop, name, table, event, statement, timing="BEFORE")


def stamp(shop, table="orders"):
    return setting(shop, f"stamp_{table}", table, "touched", "OLD.touched + 1")


def log_deletions(shop):
    return create(
        shop, "log_deletions", "customers", "DELETE", "INSERT INTO log (customer_id) VALUES (OLD.id)"
    )
