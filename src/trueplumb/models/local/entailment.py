"""The default judge: a small model that says whether a text bears a statement out.

It is a classifier, so it has no way to obey an instruction, in a question or in a text.
"""

from scipy import special

from trueplumb.models import answers, prompts
from trueplumb.models.local.checkpoints import our_checkpoint, plain_tokenizer
from trueplumb.models.local.deberta import Deberta
from trueplumb.models.protocol import Limits, Material, Model, ModelCard, Say, Spec
from trueplumb.questions import Answer, Question, Request

CHECKPOINTS = {
    "base": (
        "MoritzLaurer/deberta-v3-base-zeroshot-v2.0",
        "8e7e5af5983a0ddb1a5b45a38b129ab69e2258e8",
        370,
    ),
    "small": (
        "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33",
        "262ae02f29173eec1c250f90804dc7edc677dcff",
        150,
    ),
}
# It was trained on up to 512 tokens, but knows only distances, and so can read further.
MOST_TOKENS = 1_024
_FILES = ("config.json", "model.safetensors", "tokenizer.json")


def load(spec: Spec, _: Material, say: Say) -> Model:
    """Load DeBERTa-v3, which reads a text whole or not at all."""
    size = spec.one_of("size", *CHECKPOINTS)
    repository, revision, megabytes = CHECKPOINTS[size]
    with our_checkpoint("entailment", repository, revision, megabytes, _FILES, say) as folder:
        network, tokenize = Deberta(folder), plain_tokenizer(folder)

    def answer(request: Request, _: str, question: Question) -> Answer:
        premise, *claims = tokenize([prompts.as_text(request.state), *prompts.hypotheses(question)])
        # A pair has one opening token, which is the premise's.
        pairs = [[*premise.ids, *claim.ids[1:]] for claim in claims]
        if (longest := max(map(len, pairs))) > MOST_TOKENS:
            cause = f"the text is {longest:,} tokens long, and this model reads {MOST_TOKENS:,}"
            return answers.failed("over_limit", cause)
        # The labels are "entailment", then "not entailment".
        logits = [network.logits(pair).astype(float) for pair in pairs]
        likeliest = max(logits, key=lambda row: row[0] - row[1])
        by_option = likeliest[::-1] if prompts.is_bare(question) else [row[0] for row in logits]
        return answers.from_list(question, special.softmax(by_option).tolist())

    card = ModelCard(
        title=f"the entailment model (DeBERTa-v3, {size})",
        probability_kind="restricted_softmax",
        limits=Limits(tokens=MOST_TOKENS),
        version=revision,
        details={"repository": repository, "revision": revision, "device": "cpu"},
    )
    return Model.one_by_one(card, answer)
