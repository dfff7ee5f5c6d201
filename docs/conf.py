"""Sphinx settings. The source folder is the top of the project, so that links work in both."""

project = "contreg"
root_doc = "docs/index"
include_patterns = ["*.md", "docs/*", "vignettes/*.md", "data/README.md"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

autodoc_typehints = "none"
smartquotes = False
default_role = "code"
myst_heading_anchors = 3
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = False
html_show_copyright = False
html_theme_options = {"page_width": "1200px", "body_max_width": "none"}
