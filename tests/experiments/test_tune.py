import pytest

from evenhand.experiments import tune

from helpers import read_json, run_cli


def test_tune_resumes_repeats_only_the_interrupted_trial_and_selects_the_best(
    exist, checkpoint, tmp_path, monkeypatch, capsys
):
    batch_sizes = []

    def interrupt_second_trial(function, options):
        batch_sizes.append(options.batch_size)
        if len(batch_sizes) == 2:
            raise KeyboardInterrupt
        options.run_directory.mkdir()
        return options.batch_size / 100

    monkeypatch.setattr(tune, "run_in_subprocess", interrupt_second_trial)
    arguments = ["tune", "--task", "exist1", "--data", exist, "--model", "bert", "--out", tmp_path]
    assert [run_cli(*arguments, "--checkpoint", checkpoint) for _ in range(3)] == [1, 0, 0]
    assert batch_sizes in ([16, 32, 32], [32, 16, 16])
    assert "--batch-size 32\n" in capsys.readouterr().out.split("Train it with")[-1]


@pytest.mark.slow
def test_tune_trains_real_trials_and_exports_nothing(exist, glove, tmp_path):
    arguments = ["--task", "exist1", "--data", exist, "--model", "cbow", "--glove", glove]
    assert run_cli("tune", *arguments, "--trials", 2, "--epochs", 2, "--out", tmp_path) == 0
    first, second = read_json(tmp_path / "trials.json")["trials"]
    assert first["validation_macro_f1"] >= second["validation_macro_f1"] > 0
    assert first["settings"] != second["settings"]
    assert not list(tmp_path.rglob("saved_model"))
