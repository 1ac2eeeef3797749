"""The names that people give their columns. Earlier tiers win over later ones."""


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


GOLD = (
    _names(
        "gold gold_label gold_class gold_answer true_label true_labels true_class true_y y_true "
        "ytrue y_test true truth ground_truth groundtruth gt actual actual_label actual_class "
        "expected expected_label expected_answer obs observed correct_label correct_answer"
    ),
    _names("outcome outcomes target targets"),
    _names("label labels y class"),
    _names("category intent sentiment topic answer result event tag"),
)
GOLD_WORDS = _names("gold true truth actual label target outcome observed expected human")
LABEL_TEXT = _names("label_text label_name")
PREDICTED = _names(
    "predicted predicted_label predicted_class predicted_answer prediction predictions pred preds "
    "pred_label pred_labels pred_class y_pred ypred y_hat yhat argmax chosen choice estimate "
    "model_answer model_label guess predict prediction_label"
)
PREDICTED_WORDS = _names("pred predicted prediction")
ANSWER_WORDS = PREDICTED_WORDS | _names("answer response output verdict decision label class model")
CORRECT = _names("correct is_correct was_correct correctness right is_right hit accurate acc")
RIGHT_WORDS = _names("correct correctness right accurate")
WRONG_WORDS = _names(
    "wrong incorrect inaccurate mistake mistaken mismatch misclassified misclassification "
    "mispredicted"
)
# These may also be an event that a model forecasts, or the fate of a request.
FAILURE_WORDS = _names(
    "error errors err errored fail failed fails failure miss missed bad hallucinated hallucination"
)
DOUBT_WORDS = _names("risk uncertainty doubt entropy")
_FILLER = _names("is was has got it a not answer prediction pred model flag")
# A name of these words alone can only say whether the answer was right.
VERDICT_WORDS = RIGHT_WORDS | WRONG_WORDS | _FILLER
TEXT = (
    _names("text state"),
    _names(
        "sentence message input prompt content body utterance query question review comment "
        "document sms tweet"
    ),
)
RESPONSES = _names("raw_outputs responses outputs completions generations draws")
RESPONSE = (
    RESPONSES,
    _names(
        "response completion generation generated_text reply model_response model_output "
        "raw_output raw_response response_text output_text"
    ),
    _names("output choices"),
    _names("model_answer answer result prediction"),
    _names("text content message"),
    _names("messages"),
)
OPTIONS = _names("options option_keys labels classes choices class_names")
DESCRIPTIONS = _names("label_descriptions descriptions")
TYPE = _names("type question_type primitive")
IDENTIFIER = _names("id ids row_id example_id item_id sample_id custom_id")
MODEL = _names("model model_id model_name")
INDEX = IDENTIFIER | _names("index idx row unnamed_0 index_level_0 task_id")
ID_WORDS = _names("id uuid guid")
# The last words of other columns that tell one input from another.
SOURCES = _names("filename path text uri url")
# Rows that share one of these share their luck, however few of them a file holds.
UNITS = _names(
    "account article author call case chat client conv conversation customer dialog dialogue doc "
    "document episode example group household image interview item patient person problem prompt "
    "query question sample session speaker task thread ticket trace user video visit"
)
# An id of one of these names a label, a model, a category or a part of the file.
NO_UNITS = _names(
    "annotator batch channel city country dataset department experiment fold intent lang language "
    "model option queue rater region run seed shard source split team token topic turn type version"
).union(*GOLD, GOLD_WORDS, PREDICTED, CORRECT)

PROBABILITY_WORDS = _names("p pr prob probs proba probas probability probabilities softmax phat")
CONFIDENCE_WORDS = _names("confidence confidences conf certainty")
LOGIT_WORDS = _names("logit logits logodds")
LOG_PROBABILITY_WORDS = _names("logprob logprobs logp")
LOG_WORDS = LOGIT_WORDS | LOG_PROBABILITY_WORDS
SCORE_WORDS = _names("score scores risk forecast distribution output outputs") | PREDICTED_WORDS
PERCENT_WORDS = _names("percent percentage pct")
LARGEST_WORDS = _names("top max top1")
TOP_WORDS = CONFIDENCE_WORDS | LARGEST_WORDS
NUMBER_WORDS = PROBABILITY_WORDS | CONFIDENCE_WORDS | LOG_WORDS | SCORE_WORDS
# Numbers between 0 and 1 that are not anyone's probability.
OTHER_MEASURES = _names("latency cost usd time seconds ms s weight weights duration loss price ts")

# Beside texts, these words say that a model has already answered.
MODEL_WORDS = (NUMBER_WORDS - SCORE_WORDS) | PREDICTED_WORDS | _names("preds predictions resps")
SCORING_WORDS = SCORE_WORDS | _names(
    "likelihood loglikelihood loglik nll perplexity margin similarity entropy uncertainty"
)
REPLY_WORDS = _names("response responses completion completions generation output outputs")
ABOUT_WORDS = _names("id time date type kind format language lang")
NO_SCORES = OTHER_MEASURES | _names(
    "embedding embeddings vector features lat latitude lon lng longitude amount balance "
    "temperature id code length tokens"
)

WEIGHT_WORDS = _names("weight weights wt wgt sampleweight ipw")
WEIGHTING_WORDS = _names(
    "sample sampling row instance example case obs observation importance survey design class "
    "frequency freq inverse propensity population final eval"
)
COUNTS = _names("n count counts freq frequency n_rows num_rows row_count n_samples")
SIZES = _names("height length width depth diameter volume bmi horsepower mpg")

_KNOWN = frozenset().union(
    *GOLD, *TEXT, *RESPONSE[:2], PREDICTED, CORRECT, WRONG_WORDS, OPTIONS, TYPE, INDEX, LABEL_TEXT
)


def is_known(key: str) -> bool:
    """Say whether a cell reads like the name of a column that has a role."""
    words = key.split("_")
    return key in _KNOWN or (len(words) <= 3 and not NUMBER_WORDS.isdisjoint(words))
