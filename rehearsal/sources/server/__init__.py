"""What PostgreSQL and MySQL share: a rehearsal in temporary tables, and an application under row locks."""
