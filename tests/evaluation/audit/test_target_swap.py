from evenhand.evaluation.audit.target_swap import SWAP_DICTIONARIES, swap_words


def test_swap_words_preserves_case_and_other_words():
    text = "She told WOMEN about the mandate"
    assert swap_words(text, SWAP_DICTIONARIES["female_to_male"]) == "He told MEN about the mandate"
