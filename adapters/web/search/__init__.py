"""The back ends of the tool `web_search`."""
