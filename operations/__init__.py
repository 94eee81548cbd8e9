"""One module per component. Each operation works alone in any deploy; see docs/operations.md."""
