"""One module for each row of docs/performance.md; its `measure` yields the figures."""
