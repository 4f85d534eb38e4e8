"""The GitHub Action: from an event to a scan of its added lines, and from the report to GitHub."""
