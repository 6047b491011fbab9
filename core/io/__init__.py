"""Reading and writing files: text, tables, figures and the space formats."""
