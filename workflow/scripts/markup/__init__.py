"""Tables and captions as HTML and LaTeX, in which users' text stays text."""
