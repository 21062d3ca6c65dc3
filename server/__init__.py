"""The Flask app, the store, sync, push and the companion web app."""
