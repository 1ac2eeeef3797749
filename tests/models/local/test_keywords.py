"""The baseline of keyword rules."""

ROWS = "text,label\nan invoice,billing\nthe parcel,delivery\nsend back,returns\nmy parcel invoice,billing\n"


def test_keyword_rules_match_whole_words_and_abstain(measure_file, write):
    rules = write(
        "rules.yaml", "billing: [INVOICE]\ndelivery: [parc, '/parcels?/']\nreturns: [sen]\n"
    )
    result = measure_file(ROWS, "--model", f"keywords:{rules}")
    assert (result["accuracy"]["value"], result["answered"]["details"]["rates"]["abstained"]) == (
        1,
        0.25,
    )
    assert (
        "is not valid"
        in measure_file(ROWS, "--model", f"keywords:{write('bad.yaml', 'billing: /(/')}").err
    )
