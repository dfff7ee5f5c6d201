"""The summary of a result: its facts and tables, as text, HTML and LaTeX."""
