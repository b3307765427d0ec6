"""The names of the files that identify a run directory."""

RUN_RECORD_FILE = "run.json"
RUN_CONFIG_FILE = "config.toml"
