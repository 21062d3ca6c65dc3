"""WatermelonDB's sync protocol: read a push, reconcile it with what is stored, answer a pull."""
