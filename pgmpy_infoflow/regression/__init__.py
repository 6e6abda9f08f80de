"""The one least-squares routine, the one search for terms, and regressions built on them."""
