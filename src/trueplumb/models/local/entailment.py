"""The default judge: a small model that says whether a text bears a statement out.

It is a classifier, so it has no way to obey an instruction, in a question or in a text.
"""

from collections.abc import Sequence

from scipy import special

from trueplumb.models import answers, prompts
from trueplumb.models.local.checkpoints import our_checkpoint
from trueplumb.models.local.deberta import Deberta
from trueplumb.models.local.encoder import plain_tokenizer
from trueplumb.models.protocol import Answers, Limits, Material, ModelCard, Say, Spec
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


class EntailmentModel:
    """DeBERTa-v3 on this machine. It reads a text whole or not at all."""

    def __init__(self, spec: Spec, _: Material, say: Say) -> None:
        size = spec.one_of("size", *CHECKPOINTS)
        repository, revision, megabytes = CHECKPOINTS[size]
        with our_checkpoint("entailment", repository, revision, megabytes, _FILES, say) as folder:
            self._network, self._tokenize = Deberta(folder), plain_tokenizer(folder)
        self.card = ModelCard(
            title=f"the entailment model (DeBERTa-v3, {size})",
            probability_kind="restricted_softmax",
            limits=Limits(tokens=MOST_TOKENS),
            version=revision,
            details={"repository": repository, "revision": revision, "device": "cpu"},
        )

    def answer(self, requests: Sequence[Request]) -> list[Answers]:
        """Weigh each question's statements against the state."""
        return [
            {name: self._answer(prompts.as_text(r.state), q) for name, q in r.questions.items()}
            for r in requests
        ]

    def _answer(self, text: str, question: Question) -> Answer:
        premise, *statements = self._tokenize([text, *prompts.hypotheses(question)])
        # A pair has one opening token, which is the premise's.
        pairs = [[*premise.ids, *statement.ids[1:]] for statement in statements]
        if (longest := max(map(len, pairs))) > MOST_TOKENS:
            cause = f"the text is {longest:,} tokens long, and this model reads {MOST_TOKENS:,}"
            return answers.failed("over_limit", cause)
        # The labels are "entailment", then "not entailment".
        logits = [self._network.logits(pair).astype(float) for pair in pairs]
        own = logits[0][::-1] if len(logits) == 1 else [row[0] for row in logits]
        return answers.from_list(question, special.softmax(own).tolist())
