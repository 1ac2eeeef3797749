# A text classifier on Hugging Face's inference service
# Choose another model with ,model_id=ORG/MODEL after the name.
url: https://router.huggingface.co/hf-inference/models/{model_id}
model_id: distilbert/distilbert-base-uncased-finetuned-sst-2-english
auth_env: HF_TOKEN
body_template:
  inputs: "{state}"
  parameters:
    top_k: 100
# Where the service's labels are not yours:
# label_map: {NEGATIVE: bad, POSITIVE: good}
