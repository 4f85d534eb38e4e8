"""How much a key withstands: edits to marked text, and an attacker who learns from it."""
