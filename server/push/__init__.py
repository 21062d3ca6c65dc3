"""Delivering the daily score and reminders."""
