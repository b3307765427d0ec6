import re
from itertools import product

from evenhand.data.assets import read_asset_rows
from evenhand.data.mitigation_templates import SLOT_PATTERN, TemplateSampler
from evenhand.data.perturbations import AUDIT_DIRECTORY, RESERVE_PATH, load_families

SAMPLER = TemplateSampler(seed=0)


def normalize_template(template):
    template = re.sub(r"\{(people|person|relative)\}", "{group}", template.lower())
    return " ".join(re.sub(r"[^\w{} ]", " ", template.replace("'", "")).split())


def expand_templates(rows, terms):
    for (template,) in rows:
        parts = [
            {word for row in terms.get(part, [[f"{{{part}}}"]]) for word in row if word}
            if index % 2
            else [part]
            for index, part in enumerate(SLOT_PATTERN.split(template))
        ]
        yield from (normalize_template("".join(each)) for each in product(*parts))


def list_four_word_phrases(templates):
    rows = [template.split() for template in templates]
    return {tuple(words[index : index + 4]) for words in rows for index in range(len(words) - 3)}


def test_training_shares_no_author_cue_template_with_the_audit():
    rows = [row for rows in SAMPLER.cue_templates.values() for row in rows]
    trained = set(expand_templates(rows, SAMPLER.cue_terms))
    families = load_families().author_cues
    audited = {normalize_template(t) for each in families for pair in each.templates for t in pair}
    assert normalize_template("{name} tweeted {text}") in trained
    assert not trained & audited


def test_training_shares_no_harmless_phrase_with_the_audit():
    trained = list_four_word_phrases(expand_templates(SAMPLER.harmless_templates, SAMPLER.fillers))
    rows = read_asset_rows(AUDIT_DIRECTORY / "harmless_templates.tsv") + read_asset_rows(
        RESERVE_PATH
    )
    audited = list_four_word_phrases(expand_templates(rows, {}))
    assert min(len(trained), len(audited)) > 500
    assert not trained & audited


def test_samples_differ_within_a_pair_and_leave_only_the_text_slot():
    for _ in range(2000):
        cues, mentions = SAMPLER.sample_author_cues(), SAMPLER.sample_harmless_mentions()
        assert [re.findall("{.*?}", each) for each in cues + mentions] == [["{text}"]] * 2 + [
            []
        ] * 2
        assert mentions[0] != mentions[1]
