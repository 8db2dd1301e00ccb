"""Extended resources as slots: counts, policies and their reconciler."""
