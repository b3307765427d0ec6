"""Commands that run the pipeline many times: reproducing the papers' tables, and tuning."""
