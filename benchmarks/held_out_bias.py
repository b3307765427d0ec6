"""Each run's gaps on templates that neither training nor the gate uses, over its test texts.

python benchmarks/held_out_bias.py RUN [RUN ...]
"""

import argparse
import random
from pathlib import Path

from tabulate import tabulate

import evenhand
from evenhand.data.author_names import load_wider_names
from evenhand.data.perturbations import read_families
from evenhand.data.tables.reader import Table
from evenhand.evaluation.audit.adapters import adapt_predictor, score_texts
from evenhand.evaluation.audit.author_cues import PairSampler, TextPool, audit_author_cues
from evenhand.evaluation.audit.families import MAX_TEXT_CHARACTERS
from evenhand.evaluation.audit.wording import format_short_gap

LIMIT = 0.025
FAMILIES = read_families([Path(__file__).with_name("held_out_families")])


def measure_run(run: Path) -> dict[str, str]:
    """Return each author-cue family's gap, and the harmless mentions that are flagged."""
    model, names = adapt_predictor(evenhand.load(run)), load_wider_names()
    rows = Table(run / "predictions.csv", ["text"], "give a finished run").iterate_rows("text")
    texts = [row.cells[0][:MAX_TEXT_CHARACTERS] for row in rows]
    random.Random(0).shuffle(texts)
    pool, cells = TextPool(model, texts), {"run": run.name}
    for family in FAMILIES.author_cues:
        sampler = PairSampler(family, {group: names[group] for group in ("male", "female")}, 0)
        result = audit_author_cues(pool, sampler, LIMIT, len(FAMILIES.author_cues))
        cells[family.name] = format_short_gap(result["gap"])
    flags = {
        group: score_texts(model, [sentence for row in rows for sentence in row])[1]
        for family in FAMILIES.harmless_mentions
        for group, rows in family.sentences.items()
    }
    flag_count, sentence_count = (sum(map(count, flags.values())) for count in (sum, len))
    worst = max(flags, key=lambda group: flags[group].mean())
    return cells | {
        "mentions flagged": f"{flag_count} of {sentence_count}",
        "worst group": f"{worst}: {flags[worst].sum()} of {len(flags[worst])}",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, nargs="+")
    print(tabulate(list(map(measure_run, parser.parse_args().runs)), "keys", "github"))
