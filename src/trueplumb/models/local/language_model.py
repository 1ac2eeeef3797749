"""A local language model, read from the next token after a prompt: an option, or its letter."""

import math
import re
import zlib
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from itertools import chain, islice
from typing import Any, NamedTuple

import torch

from trueplumb.errors import ModelUnavailableError, UsageError
from trueplumb.models import prompts, thinking
from trueplumb.models.answers import failed, from_list
from trueplumb.models.confidence.signal import Signal
from trueplumb.models.local.next_token import NextToken, Prompt, Tokens
from trueplumb.models.local.structured import Structured
from trueplumb.models.protocol import Answers, Limits, Material, ModelCard, Spec
from trueplumb.models.providers import STRUCTURED
from trueplumb.phrases import listed, quoted
from trueplumb.questions import WRITE, Answer, Question, Request

_SLOT = "TRUEPLUMB0PROMPT"
_BY_LETTER = "Options were offered by letter, and read from the letters' probabilities."


class _Reading(NamedTuple):
    """The marks that a prompt shows, if any; what the reply starts with; each option's tokens."""

    marks: Sequence[str] | None
    lead: str
    tokens: list[list[int]]


class LanguageModel:
    """Sums each option's spellings, such as "B" and " B", and takes a softmax over the options."""

    def __init__(
        self,
        spec: Spec,
        signal: Signal,
        material: Material,
        network: Any,
        tokenizer: Any,
        card: ModelCard,
    ) -> None:
        self._name, self._network, self._tokenizer, self.card = spec.name, network, tokenizer, card
        self._next, self._context = NextToken(network), card.limits.tokens or math.inf
        self._by_letter = signal.read == "letter"
        self._can_lead, chats = not network.config.is_encoder_decoder, tokenizer.chat_template
        self._most_written = spec.count("max_tokens", prompts.MOST_WRITTEN)
        self._temperature = _temperature(spec)
        self._frame = self._framed([_SLOT], ["user"]).split(_SLOT) if chats else None
        self._special = [t.content for t in tokenizer.added_tokens_decoder.values() if t.special]
        self._pairs = [pair for pair in prompts.LETTER_PAIRS if self._token(pair) is not None]
        most = max(len(self._pairs), len(prompts.LETTERS)) if self._by_letter else None
        # Replies are written one at a time, and slowly, so each is recorded as it comes.
        batch = 1 if WRITE in material.questions or signal.read in STRUCTURED else 16
        card.limits = Limits(options=most, tokens=card.limits.tokens, batch=batch, writes=True)
        card.notes = [_BY_LETTER] if self._by_letter else []
        self._structured = None
        if signal.read in STRUCTURED:
            self._structured = Structured(
                signal, self._encoded, self._write, self._next, self._context
            )
            card.notes.append(signal.note)
        card.notes += prompts.notes_on(material.questions)
        self._read_once = cache(self._read_from)
        for question in material.questions:
            if not (card.limits.passed_by(question) or self._structured):
                self._reading(question)

    def answer(self, requests: Sequence[Request]) -> list[Answers]:
        """Answer every question. Prompts that start with the same part read it once."""
        answers: list[Answers] = [{} for _ in requests]
        groups: dict[str, list[Prompt]] = defaultdict(list)
        waiting = []
        for own, request in zip(answers, requests, strict=True):
            for name, question in request.questions.items():
                if isinstance(begun := self._begin(request, question), Answer):
                    own[name] = begun
                else:
                    groups[begun[0]].append(begun[1])
                    waiting.append((own, name, question, begun[1]))
        read = self._next.log_probabilities(groups.values())
        for own, name, question, prompt in waiting:
            own[name] = self._answer(question, read[prompt])
        return answers

    def _begin(self, request: Request, question: Question) -> tuple[str, Prompt] | Answer:
        """Return a prompt with the part that others may share, or an answer that needs none."""
        if question.type == "text":
            return self._written(request)
        if self._structured:
            return self._structured.answer(request, question)
        try:
            marks, lead, spellings = self._reading(question)
        except ModelUnavailableError as error:
            # The run's own questions were checked on loading, so this is a varied one.
            return failed("over_limit", str(error))
        parts = prompts.prompt(request.state, question, marks)
        if len(tokens := self._encoded("".join(parts), lead)) > self._context:
            cause = f"the prompt has {len(tokens):,} tokens, and the limit is {self._context:,}"
            return failed("over_limit", cause)
        return parts[0], Prompt(tokens, tuple(chain(*spellings)))

    def _framed(self, texts: Sequence[str], roles: Sequence[str]) -> str:
        framed: str = self._tokenizer.apply_chat_template(
            [{"role": role, "content": text} for role, text in zip(roles, texts, strict=True)],
            add_generation_prompt=True,
            tokenize=False,
            enable_thinking=False,
            date_string="01 Jan 2025",  # some templates would write today's
        )
        return thinking.closed(framed)

    def _dialogue(self, messages: Sequence[dict[str, str]]) -> Tokens:
        texts, roles = ([message[key] for message in messages] for key in ("content", "role"))
        if len(messages) == 1:
            return self._encoded(texts[0], "")
        if self._frame is None:
            lines = (f"{m['role'].capitalize()}: {m['content']}" for m in messages)
            return self._encoded("\n".join(lines), "Assistant:")
        if not any(map(self._names_a_special, texts)):
            return self._joined([self._framed(texts, roles)])
        slots = [f"{_SLOT}{at}E" for at in range(len(texts))]
        parts = re.split(rf"{_SLOT}(\d+)E", self._framed(slots, roles))
        parts[1::2] = [texts[int(slot)] for slot in parts[1::2]]
        return self._joined(parts)

    def _written(self, request: Request) -> Answer:
        prompt = self._dialogue(prompts.conversation(request.state, WRITE))
        if (most := int(min(self._most_written, self._context - len(prompt)))) < 1:
            cause = f"a prompt of {len(prompt):,} tokens leaves no room to write"
            return failed("over_limit", cause)
        # The stream follows from the request, so that the cache and a resumed run agree.
        with torch.random.fork_rng():
            torch.manual_seed(zlib.crc32(f"{request.repeat} {prompt}".encode()))
            said, cut = self._write(prompt, most, self._temperature)
        return prompts.written(said, cut=cut)

    def _write(self, prompt: Tokens, most: int, temperature: float = 0.0) -> tuple[str, bool]:
        """Return a way to go on, at 0 the likeliest, and whether that used all its tokens."""
        drawn = {"temperature": temperature, "top_k": 0, "top_p": 1.0} if temperature else {}
        ids = torch.tensor([prompt], device=self._network.device)
        (whole,) = self._network.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            do_sample=bool(drawn),
            max_new_tokens=most,
            **drawn,
        )
        new = whole[len(prompt) :] if self._can_lead else whole[1:]
        return self._tokenizer.decode(new, skip_special_tokens=True), len(new) >= most

    def _answer(self, question: Question, log_probabilities: list[float]) -> Answer:
        stated = map(math.exp, log_probabilities)
        masses = [sum(islice(stated, len(tokens))) for tokens in self._reading(question).tokens]
        if not (covered := sum(masses)) > 0:
            return failed("unreadable", f"the options' probabilities add up to {covered}")
        answer = from_list(question, [mass / covered for mass in masses])
        return answer.model_copy(update={"covered": min(covered, 1.0)})

    def _encoded(self, text: str, lead: str) -> Tokens:
        special = self._names_a_special(text)
        if self._frame is None:
            plain = {"split_special_tokens": True} if special else {}
            return tuple(self._tokenizer.encode(f"{text}\n{lead}" if lead else text, **plain))
        parts = [self._frame[0], text, self._frame[-1] + lead]
        return self._joined(parts if special else ["".join(parts)])

    def _names_a_special(self, text: str) -> bool:
        return any(special in text for special in self._special)

    def _joined(self, parts: Sequence[str]) -> Tokens:
        """Encode a frame and users' texts in turn. A special token's name in a text stays text."""
        encode = partial(self._tokenizer.encode, add_special_tokens=False)
        ids = (encode(part, split_special_tokens=bool(at % 2)) for at, part in enumerate(parts))
        return tuple(chain(*ids))

    def _reading(self, question: Question) -> _Reading:
        count = len(question.options)
        marks = prompts.letters(count) if count <= len(prompts.LETTERS) else self._pairs[:count]
        return self._read_once(tuple(marks if self._by_letter else prompts.names(question)))

    def _read_from(self, words: Sequence[str]) -> _Reading:
        """Find where in the reply every word is one token: at its start, or after a lead."""
        continues = self._can_lead and self._frame is None
        leads = {"": "Answer:\n" if continues else ""}
        if self._can_lead:
            leads = {" ": "Answer:", **leads} if continues else {**leads, " ": "Answer:"}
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


def _temperature(spec: Spec) -> float:
    if not re.fullmatch(r"\d{1,2}(\.\d+)?|\.\d+", stated := spec.options.get("temperature", "0")):
        raise UsageError(f"{spec.name}: temperature must be a number from 0, such as 0.7.")
    return float(stated)
