"""The Markdown files that users write: front matter, skills and preferences."""
