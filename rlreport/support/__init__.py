"""What every layer needs: files, text, seeding, validation and progress."""
