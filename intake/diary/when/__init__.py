"""The dates and times of a diary file's rows."""
