"""`evenhand tune`: the bias paper's grid search, on Optuna, scored by validation macro-F1.

A trial stops after training. It exports nothing and never scores the test split.
"""

import logging
import math
import shlex
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import TrialState

from evenhand.components.artifacts import TrainedModel
from evenhand.components.train import train_classifier
from evenhand.config.fields import format_flag, get_option_fields
from evenhand.config.options import RunOptions
from evenhand.config.pipeline_config import build_pipeline_config
from evenhand.data.schema import SAMPLE_NOTICE
from evenhand.experiments.config_hashes import compute_study_name
from evenhand.experiments.isolation import run_in_subprocess
from evenhand.experiments.options import TuneOptions
from evenhand.experiments.search_spaces import SEARCH_SPACES
from evenhand.orchestration.local_runner import run_locally
from evenhand.orchestration.run import log_sample_warning, prepare_pipeline, uses_sample_data
from evenhand.orchestration.run_directory import open_run_directory
from evenhand.pipeline import build_pipeline
from evenhand.utils.atomic import lock_directory, write_json
from evenhand.utils.errors import DivergedError

log = logging.getLogger(__name__)


def tune_hyperparameters(options: TuneOptions) -> None:
    """Run the trials that the study lacks, write `trials.json`, and log the best command.

    Args:
        options: The task, the model and the number of trials.

    Raises:
        EvenhandError: If an input is invalid, the directory is locked, or a trial fails.
    """
    shared_options = options.build_run_options()
    output_directory = options.out or Path("runs") / f"tune-{options.task}-{options.model}"
    grid = SEARCH_SPACES[options.model]
    combination_count = math.prod(map(len, grid.values()))
    trial_count = min(options.trials or combination_count, combination_count)
    pipeline = prepare_pipeline(shared_options)
    train_config, uses_sample = (
        pipeline.get_step(train_classifier).config,
        uses_sample_data(pipeline),
    )
    study_name = compute_study_name(
        shared_options,
        pipeline.config["sample_augmentation" if uses_sample else "augmentation"],
        [train_config.training, train_config.architecture],
        [path for step in pipeline.steps for path in step.component.find_sources(step.config)],
    )

    def run_trial(trial: optuna.Trial) -> float:
        hyperparameters: dict[str, Any] = {
            name: trial.suggest_categorical(name, grid[name]) for name in grid
        }
        number = len(_list_completed_trials(study)) + 1
        log.info(f"\nTrial {number} of {trial_count}: {_format_flags(hyperparameters)}")
        score = run_in_subprocess(
            _train_and_score,
            replace(shared_options, out=output_directory / "trial", **hyperparameters),
        )
        shutil.rmtree(output_directory / "trial")
        return score

    optuna.logging.set_verbosity(optuna.logging.CRITICAL)
    with lock_directory(output_directory, "search"):
        study = optuna.create_study(
            storage=JournalStorage(JournalFileBackend(str(output_directory / "study.log"))),
            study_name=study_name,
            sampler=optuna.samplers.GridSampler(grid, seed=shared_options.seed),
            direction="maximize",
            load_if_exists=True,
        )
        _requeue_interrupted_trials(study, len(grid))
        study.optimize(run_trial, n_trials=max(trial_count - len(_list_completed_trials(study)), 0))

    ranked_trials = sorted(_list_completed_trials(study), key=lambda trial: -(trial.value or 0))
    results = [
        {"validation_macro_f1": trial.value, "settings": trial.params} for trial in ranked_trials
    ]
    write_json(
        output_directory / "trials.json",
        {"notice": SAMPLE_NOTICE if uses_sample else None, "trials": results},
    )
    non_defaults = {
        name: value
        for name, value in vars(shared_options).items()
        if value != get_option_fields(RunOptions)[name].default
    }
    log.info(
        f"\nBest of {len(ranked_trials)} trials: validation macro-F1 {study.best_value:.3f}. "
        f"Train it with\n  evenhand {_format_flags(non_defaults | study.best_params)}\n"
        f"Every trial is in {output_directory}/trials.json"
    )
    if uses_sample:
        log_sample_warning()


def _list_completed_trials(study: optuna.Study) -> list[optuna.trial.FrozenTrial]:
    return study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])


def _requeue_interrupted_trials(study: optuna.Study, parameter_count: int) -> None:
    """Enqueue interrupted trials again, because the grid sampler counts them as visited."""
    covered_params = [trial.params for trial in _list_completed_trials(study)]
    for trial in study.get_trials(states=[TrialState.RUNNING, TrialState.FAIL]):
        if len(trial.params) == parameter_count and trial.params not in covered_params:
            study.enqueue_trial(trial.params)
            covered_params.append(trial.params)


def _train_and_score(options: RunOptions) -> float:
    pipeline = build_pipeline(build_pipeline_config(options))
    steps = pipeline.steps[: pipeline.steps.index(pipeline.get_step(train_classifier)) + 1]
    with open_run_directory(options.run_directory, (), overwrite=True) as run_directory:
        try:
            trained = TrainedModel(run_locally(steps, run_directory)[-1].path)
        except DivergedError:
            return 0.0
    training = trained.summary.read()
    return float(training["history"][(training["best_epoch"] or 0) - 1]["macro_f1"])


def _format_flags(values: dict[str, Any]) -> str:
    pairs = ((format_flag(name), str(value)) for name, value in values.items())
    return shlex.join(part for pair in pairs for part in pair)
