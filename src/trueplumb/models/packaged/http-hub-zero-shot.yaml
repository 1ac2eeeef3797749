# Zero-shot classification on Hugging Face's inference service
# Choose another model with ,model_id=ORG/MODEL after the name.
url: https://router.huggingface.co/hf-inference/models/{model_id}
model_id: facebook/bart-large-mnli
auth_env: HF_TOKEN
body_template:
  inputs: "{state}"
  parameters:
    candidate_labels: "{options}"
probability_kind: restricted_softmax
