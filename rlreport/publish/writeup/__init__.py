"""The Markdown and the macros that the site and the paper share."""
