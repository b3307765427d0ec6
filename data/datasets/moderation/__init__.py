"""The `moderation` task: several openly licensed data sets under one set of labels."""
