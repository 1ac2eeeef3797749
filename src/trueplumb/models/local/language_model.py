"""A local language model, read from the next token after a prompt: an option, or its letter."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import torch

from trueplumb.errors import ModelUnavailableError
from trueplumb.models import options, prompts
from trueplumb.models.answers import failed, from_list
from trueplumb.models.local.next_token import NextToken, Tokens, context_length
from trueplumb.models.protocol import Answers, Limits, Material, ModelCard, Spec
from trueplumb.phrases import listed, quoted
from trueplumb.questions import WRITE, Answer, Question, Request

_SLOT = "TRUEPLUMB0PROMPT"
_BY_LETTER = "Options were offered by letter, and read from the letters' probabilities."


class _Reading(NamedTuple):
    """The marks that a prompt shows, if any; what the reply starts with; each option's tokens."""

    marks: Sequence[str] | None
    lead: str
    tokens: list[Tokens]


class LanguageModel:
    """Sums each option's spellings, such as "B" and " B", and takes a softmax over the options."""

    def __init__(
        self, spec: Spec, material: Material, network: Any, tokenizer: Any, card: ModelCard
    ) -> None:
        self._name, self._tokenizer, self._next = spec.name, tokenizer, NextToken(network)
        self._network = network
        self._by_letter = spec.options.get("read", "letter") == "letter"
        self._continues = not (network.config.is_encoder_decoder or tokenizer.chat_template)
        self._can_lead = not network.config.is_encoder_decoder
        self._most_written = options.count(spec, "max_tokens", options.MOST_WRITTEN)
        self._frame = (
            self._framed([_SLOT], ["user"]).split(_SLOT) if tokenizer.chat_template else None
        )
        self._special = [t.content for t in tokenizer.added_tokens_decoder.values() if t.special]
        self._pairs = [pair for pair in prompts.LETTER_PAIRS if self._token(pair) is not None]
        most = max(len(self._pairs), len(prompts.LETTERS)) if self._by_letter else None
        # Replies are written one at a time, and slowly, so each is recorded as it comes.
        batch = 1 if WRITE in material.questions else 16
        limits = Limits(
            options=most, tokens=context_length(network.config, tokenizer), batch=batch, writes=True
        )
        self._read_once = cache(self._read_from)
        for question in material.questions:
            if not limits.passed_by(question):
                self._reading(question)
        notes = [*([_BY_LETTER] if self._by_letter else []), *prompts.notes_on(material.questions)]
        self.card = card.model_copy(update={"limits": limits, "notes": notes})

    def answer(self, requests: Sequence[Request]) -> list[Answers]:
        """Answer every question. Prompts that start with the same part read it once."""
        found: list[Answers] = [{} for _ in requests]
        groups: dict[str, list[tuple[int, str, Tokens, Tokens]]] = defaultdict(list)
        limit = self.card.limits.tokens or math.inf
        for at, request in enumerate(requests):
            for name, question in request.questions.items():
                if question.type == "text":
                    found[at][name] = self._written(request, limit)
                    continue
                try:
                    reading = self._reading(question)
                except ModelUnavailableError as error:
                    # The run's own questions were checked on loading, so this is a varied one.
                    found[at][name] = failed("over_limit", str(error))
                    continue
                parts = prompts.prompt(request.state, question, reading.marks)
                prompt = self._encoded("".join(parts), reading.lead)
                if len(prompt) > limit:
                    cause = f"the prompt has {len(prompt):,} tokens, and the limit is {limit:,}"
                    found[at][name] = failed("over_limit", cause)
                else:
                    wanted = [token for spellings in reading.tokens for token in spellings]
                    groups[parts[0]].append((at, name, prompt, wanted))
        asked = [[(prompt, wanted) for *_, prompt, wanted in group] for group in groups.values()]
        for group, rows in zip(groups.values(), self._next.log_probabilities(asked), strict=True):
            for (at, name, *_), row in zip(group, rows, strict=True):
                found[at][name] = self._answer(requests[at].questions[name], row)
        return found

    def _framed(self, texts: Sequence[str], roles: Sequence[str]) -> str:
        framed: str = self._tokenizer.apply_chat_template(
            [{"role": role, "content": text} for role, text in zip(roles, texts, strict=True)],
            add_generation_prompt=True,
            tokenize=False,
            enable_thinking=False,
            date_string="01 Jan 2025",  # some templates would write today's
        )
        return framed

    def _dialogue(self, messages: Sequence[dict[str, str]]) -> Tokens:
        texts, roles = ([message[key] for message in messages] for key in ("content", "role"))
        if len(messages) == 1:
            return self._encoded(texts[0], "")
        if self._frame is None:
            lines = (f"{m['role'].capitalize()}: {m['content']}" for m in messages)
            return self._encoded("\n".join(lines), "Assistant:")
        encode = self._tokenizer.encode
        if not any(special in text for special in self._special for text in texts):
            return list(encode(self._framed(texts, roles), add_special_tokens=False))
        # A special token's name in a message stays text, so each is encoded apart from its frame.
        slots = [f"{_SLOT}{at}E" for at in range(len(texts))]
        parts = re.split(rf"{_SLOT}(\d+)E", self._framed(slots, roles))
        return [
            token
            for at, part in enumerate(parts)
            for token in encode(
                texts[int(part)] if at % 2 else part,
                add_special_tokens=False,
                split_special_tokens=bool(at % 2),
            )
        ]

    def _written(self, request: Request, limit: float) -> Answer:
        prompt = self._dialogue(prompts.conversation(request.state, WRITE))
        if (most := int(min(self._most_written, limit - len(prompt)))) < 1:
            cause = f"a prompt of {len(prompt):,} tokens leaves no room to write"
            return failed("over_limit", cause)
        ids = torch.tensor([prompt], device=self._network.device)
        (whole,) = self._network.generate(
            ids, attention_mask=torch.ones_like(ids), do_sample=False, max_new_tokens=most
        )
        new = whole[len(prompt) :] if self._can_lead else whole[1:]
        said = self._tokenizer.decode(new, skip_special_tokens=True)
        return prompts.written(said, cut=len(new) >= most)

    def _answer(self, question: Question, log_probabilities: list[float]) -> Answer:
        stated = map(math.exp, log_probabilities)
        masses = [sum(islice(stated, len(tokens))) for tokens in self._reading(question).tokens]
        if not (covered := sum(masses)) > 0:
            return failed("unreadable", f"the options' probabilities add up to {covered}")
        answer = from_list(question, [mass / covered for mass in masses])
        return answer.model_copy(update={"covered": min(covered, 1.0)})

    def _encoded(self, text: str, lead: str) -> Tokens:
        encode = self._tokenizer.encode
        # A special token's name in a user's text stays text.
        plain = {"split_special_tokens": True} if any(s in text for s in self._special) else {}
        if self._frame is None:
            return list(encode(f"{text}\n{lead}" if lead else text, **plain))
        head, tail = self._frame[0], self._frame[-1] + lead
        parts = [(head, {}), (text, plain), (tail, {})] if plain else [(head + text + tail, {})]
        return [t for part, how in parts for t in encode(part, add_special_tokens=False, **how)]

    def _reading(self, question: Question) -> _Reading:
        count = len(question.options)
        marks = prompts.letters(count) if count <= len(prompts.LETTERS) else self._pairs[:count]
        return self._read_once(tuple(marks if self._by_letter else prompts.names(question)))

    def _read_from(self, words: Sequence[str]) -> _Reading:
        """Find where in the reply every word is one token: at its start, or after a lead."""
        leads = {"": "Answer:\n" if self._continues else ""}
        if self._can_lead:
            leads = {" ": "Answer:", **leads} if self._continues else {**leads, " ": "Answer:"}
        unfit = {space: [w for w in words if self._token(space + w) is None] for space in leads}
        space = min(unfit, key=lambda space: len(unfit[space]))
        if unfit[space]:
            raise ModelUnavailableError(
                f"{self._name} has no single token for {listed(map(quoted, unfit[space]))}, so it "
                "cannot be read by token. Use read=letter, or options of one token each."
            )
        own = [self._token(space + word) for word in words]
        if len(set(own)) < len(own):
            raise ModelUnavailableError(
                f"{self._name} gives two options the same token. Use read=letter, or rename them."
            )
        tokens, taken = [], set(own)
        for word, first in zip(words, own, strict=True):
            forms = [word] if self._by_letter else [word, word.capitalize()]
            others = {self._token(gap + form) for form in forms for gap in ("", " ")} - taken
            taken |= others
            tokens.append(sorted(t for t in (first, *others) if t is not None))
        return _Reading(words if self._by_letter else None, leads[space], tokens)

    def _token(self, word: str) -> int | None:
        ids = self._tokenizer.encode(word, add_special_tokens=False)
        return ids[0] if len(ids) == 1 and ids[0] not in self._tokenizer.all_special_ids else None
