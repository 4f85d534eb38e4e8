"""Language profiles, the lexer and the LR recogniser."""
