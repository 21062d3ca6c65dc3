"""What a diary is: record types, tracked variables and SQL migrations."""
