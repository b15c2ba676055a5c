"""LocalStack plugins. They subclass its internal classes, so they hold only for the pinned version."""
