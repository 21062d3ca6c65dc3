"""All SQL. Each module holds the statements for its tables; `database` holds the connections and locks."""
