"""The operator's map: routes and a live feed in Python, and a page of small ES modules that draws them."""
