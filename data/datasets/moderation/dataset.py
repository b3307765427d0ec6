"""The sources of the `moderation` task, and its declaration. A new source is one more entry."""

from collections.abc import Mapping
from pathlib import Path

from evenhand.data.datasets import edos
from evenhand.data.datasets.moderation import readers
from evenhand.data.datasets.moderation.merging import merge_sources
from evenhand.data.datasets.moderation.source import LABELS, OFFENSIVE, SEXIST, Source
from evenhand.data.datasets.spec import DatasetSpec, FileLayout, LabelTeacher, Task
from evenhand.data.downloads import GITHUB_RAW_URL, Remote
from evenhand.data.schema import NO_LABELS, Splits

NAME = "moderation"


def _declare_layout(
    name: str, repository: str, path: str, files: Mapping[str, tuple[tuple[str, ...], str]]
) -> FileLayout:
    """`path` starts with the commit. Each file has its names, the published one first, and hash."""
    hashes = {file_names[0]: sha256 for file_names, sha256 in files.values()}
    return FileLayout(
        name,
        {role: file_names for role, (file_names, _) in files.items()},
        Remote(name, f"{GITHUB_RAW_URL}/{repository}/{path}", hashes),
    )


# A repeated text belongs to its first source, so the two that the teacher misjudges come first.
SOURCES = (
    Source(
        _declare_layout(
            "dynahate",
            "bvidgen/Dynamically-Generated-Hate-Speech-Dataset",
            "36f9dc849626bc2f6d2e1c2861db556294a2a947",
            {
                "all": (
                    ("Dynamically Generated Hate Dataset v0.2.3.csv", "dynahate_v0.2.3.csv"),
                    "6e0aa7e598ab5b648cb1f0b48626a3e5f2e39a5abbd9fee998efa5a0b6cab4ca",
                ),
            },
        ),
        readers.read_dynahate,
        citation="DynaHate, labelled for Vidgen et al. (2021)",
        license="CC BY 4.0",
        max_rows={"validation": 1500, "test": 2000},
        excluded_ids=tuple(
            f"acl{number}"
            for number in (
                *(509, 2357, 2359, 4559, 4564, 4744, 5182, 5184, 5185),
                *(5190, 5191, 5247, 5249, 5252, 7099, 10231, 11023, 20543),
            )
        ),
    ),
    Source(
        _declare_layout(
            "hatemoji",
            "HannahKirk/Hatemoji",
            "a626f63216158748d072e581efc00267031f4404/HatemojiBuild",
            {
                "train": (
                    ("train.csv", "build_train.csv"),
                    "2255818a5b10153876320068451be582ed876a2eefb22a250bd2f6478d1815e5",
                ),
                "validation": (
                    ("validation.csv", "build_validation.csv"),
                    "721094d44fceb923a0b3897935126a654bbb1f092b1fed6a74d80e4a845c6f43",
                ),
                "test": (
                    ("test.csv", "build_test.csv"),
                    "4b067b445c6445dbd4036d7c75dde21f72928bfd31db63d1c53d66226c53be99",
                ),
            },
        ),
        readers.read_hatemoji,
        citation="HatemojiBuild, labelled for Kirk et al. (2022)",
        license="CC BY 4.0",
        max_rows={"validation": 300, "test": 300},
    ),
    Source(
        edos.LAYOUTS[0],
        readers.read_edos,
        citation=edos.SPEC.citation,
        license="CC0",
        max_rows={},
        excluded_ids=("sexism2022_english-12626",),
        uses_teacher=True,
    ),
    Source(
        _declare_layout(
            "hatexplain",
            "hate-alert/HateXplain",
            "01d742279dac941981f53806154481c0e15ee686/Data",
            {
                "posts": (
                    ("dataset.json",),
                    "63bb3340fee0ec469b09690d04cb68f7c187787dd8b83807f071892c084967fb",
                ),
                "splits": (
                    ("post_id_divisions.json",),
                    "c2fb0d89862e7897b11ea3e9380753f15a793482b4b70ad0532dfb1212212835",
                ),
            },
        ),
        readers.read_hatexplain,
        citation="HateXplain, labelled for Mathew et al. (2021)",
        license="MIT",
        max_rows={"validation": 700, "test": 900},
    ),
    Source(
        _declare_layout(
            "convabuse",
            "amandacurry/convabuse",
            "c0a9469f48956e868276c605d499010ea3c7c0d0/1_full",
            {
                "all": (
                    ("ConvAbuseEMNLPfull.csv",),
                    "c054ed30375651cd234930eada705fee6fcad79f86bdca45c1e557284b6b1af4",
                ),
            },
        ),
        readers.read_convabuse,
        citation="ConvAbuse, labelled for Cercas Curry et al. (2021)",
        license="CC BY 4.0",
        max_rows={"validation": 250, "test": 250},
        held_out_fraction=0.1,
    ),
    Source(
        _declare_layout(
            "civil_comments_spans",
            "ipavlopoulos/toxic_spans",
            "beaf170538df8275c3447b2e26070f2f82e55272/ACL2022/data",
            {
                "all": (
                    ("toxic_spans.csv",),
                    "384bf8ab53117459ce4fe8de462d382493450b9e3b91d9a9c2d9cf56385c8545",
                ),
            },
        ),
        readers.read_civil_comments,
        citation="Civil Comments, labelled for Pavlopoulos et al. (2022)",
        license="CC0",
        max_rows={"train": 6_000, "validation": 450, "test": 550},
        held_out_fraction=0.06,
        excluded_ids=("9866",),
    ),
    Source(
        _declare_layout(
            "wikipedia_toxicity",
            "ipavlopoulos/context_toxicity",
            "5df49c294e6a41f0ba351e65fda7c315aa4cc168/data/CAT_LARGE",
            {
                "without_context": (
                    ("gn.csv",),
                    "def84ddcff46dfd628e3d37c9c81b9cb81d7cf35e82197212a5758c0d24fb667",
                ),
                "with_context": (
                    ("gc.csv",),
                    "7939002c35bfdaf4c406e8fb7e206dfe5a6801b24f60bf6faa51442a26701dea",
                ),
            },
        ),
        readers.read_wikipedia,
        citation="Wikipedia comments, labelled for Pavlopoulos et al. (2020)",
        license="Apache 2.0, with text under CC BY-SA",
        max_rows={"train": 12_000, "validation": 1000, "test": 1400},
        held_out_fraction=0.075,
        uses_teacher=True,
    ),
    Source(
        _declare_layout(
            "paradetox",
            "s-nlp/paradetox",
            "d97b17d0813539cf05c74f9cdb5e66372704ca57/paradetox",
            {
                "all": (
                    ("paradetox.tsv",),
                    "6e5e80def7deaf4a3410f7de6c638c13f100ce5ece09ee84a47f6f14ab69a0cd",
                ),
            },
        ),
        readers.read_paradetox,
        citation="ParaDetox, written for Logacheva et al. (2022)",
        license="CC0",
        max_rows={"train": 16_000, "validation": 600, "test": 600},
        held_out_fraction=0.03,
        excluded_ids=("1575-toxic",),
        uses_teacher=True,
    ),
    Source(
        _declare_layout(
            "tweeteval_sentiment",
            "cardiffnlp/tweeteval",
            "4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/sentiment",
            {
                "all": (
                    ("train_text.txt",),
                    "368f01052ea6fd8ffc408a2a2e6ac9669e31542581a0396ef16591ea26eb98a6",
                ),
            },
        ),
        readers.read_tweeteval,
        citation="tweets from Rosenthal et al. (2017), in TweetEval (Barbieri et al. 2020)",
        license="CC BY 3.0",
        max_rows={"train": 30_000, "validation": 1200, "test": 2000},
        held_out_fraction=0.05,
        uses_teacher=True,
    ),
)
TEACHER = LabelTeacher(
    checkpoint="unitary/toxic-bert",
    output_name="toxic",
    label=OFFENSIVE,
    source_names=tuple(source.name for source in SOURCES if source.uses_teacher),
)


def _read_splits(task: Task, files: Mapping[str, Path]) -> Splits:
    return merge_sources(
        (source, source.read_rows(source.layout.select_files(files))) for source in SOURCES
    )


SPEC = DatasetSpec(
    name=NAME,
    title="the moderation data",
    citation="; ".join(source.citation for source in SOURCES),
    license="; ".join(f"{source.name}: {source.license}" for source in SOURCES) + ".",
    read_splits=_read_splits,
    tasks={
        NAME: Task(
            NAME,
            layouts=(),
            label_column="",
            labels=LABELS,
            benign=NO_LABELS,
            parts=tuple(source.layout for source in SOURCES),
            is_multi_label=True,
            label_weights={SEXIST: 2.0},
            # Two standard errors under 8%, given the sizes of the held-out samples of tweets.
            max_flag_rates={OFFENSIVE: 0.06},
            label_teacher=TEACHER,
        )
    },
    caveat=(
        f"Many training targets for {OFFENSIVE} are not people's labels: they come from the model "
        f"{TEACHER.checkpoint} (Apache 2.0) or from a word list. No validation or test label does."
    ),
)
