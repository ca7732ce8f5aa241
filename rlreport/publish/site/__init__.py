"""The website: `staging` writes its Markdown, and `build` runs MkDocs on that."""
