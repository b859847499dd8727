"""The default detector, which compares each row with samples of the table."""
