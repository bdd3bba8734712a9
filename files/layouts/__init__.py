"""The named layouts of tables: one small reader each, recognised by a definite mark or chosen by name."""
