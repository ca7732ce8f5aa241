"""The live preview: serve the site, watch what it is made from, and redo what an edit made stale.

`server` answers the browser and `watching` notices edits. `builder` does the work in a process of
its own, so that nothing in a user's code can stop the server, and `drafts` renders a saved page
ahead of the rest of the site.
"""
