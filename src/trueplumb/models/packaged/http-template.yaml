# A service of your own, to copy and change
# This one would reply {"result": {"scores": {"billing": 0.8, "delivery": 0.2}}, "version": "7"}.
url: http://127.0.0.1:8000/classify
# auth_env: MY_SERVICE_KEY
body_template:
  text: "{state}"
  question: "{instructions}"
  labels: "{options}"
answers_path: [result]
fields:
  probs: [scores]
  model_returned: [version]
