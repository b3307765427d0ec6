from pathlib import Path

from evenhand.serving.naming import derive_model_name


def test_default_names_of_unrelated_files_differ():
    names = {
        "/a/May Queue.csv.gz": "may-queue",
        "/forum/train.csv": "forum-train",
        "/chat/data/Train_v2.xlsx": "chat-data-train-v2",
    }
    assert {path: derive_model_name(Path(path)) for path in names} == names
    non_latin = ["/a/\u8bc4\u8bba.csv", "/a/\u5e16\u5b50.csv", "/\u5e16\u5b50/train.csv"]
    assert len({derive_model_name(Path(path)) for path in non_latin}) == 3
