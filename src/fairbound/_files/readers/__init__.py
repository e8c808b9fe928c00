"""A reader for each file format. ``opening`` chooses among them, and each returns a `TableReader`."""
