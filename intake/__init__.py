"""Files that people bring, turned into records and arrays."""
