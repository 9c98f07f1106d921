"""Arrays and a header, in and out of a file. Nothing here knows any model."""
