"""Watches what actions change, and takes it back: `,undo`, `,redo`, `,retry` and `,diff`."""
