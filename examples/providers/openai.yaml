# GPT-5.4 and GPT-5.4 mini. Use this in place of ../backends.yaml.
# They are billed at list prices, which `turnout validate` shows. Add `price` if you pay others.
#
# Without a cluster:  export OPENAI_API_KEY=...
# In a cluster:       kubectl create secret generic openai --from-literal=OPENAI_API_KEY=...
#                     kubectl label secret openai turnout.dev/credential=true
apiVersion: turnout.dev/v1alpha1
kind: ModelBackend
metadata:
  name: big
spec:
  baseURL: https://api.openai.com/v1
  format: openai_responses # Keeps reasoning between tool calls, which Chat Completions does not.
  model: gpt-5.4
  auth:
    secretRef: {name: openai, key: OPENAI_API_KEY}
  contextWindow: 1050000
  maxOutputTokens: 128000
  compat:
    sampling: false # The model refuses temperature and top_p whenever it reasons.
    efforts: [none, low, medium, high, xhigh]
---
apiVersion: turnout.dev/v1alpha1
kind: ModelBackend
metadata:
  name: small
spec:
  baseURL: https://api.openai.com/v1
  format: openai_responses
  model: gpt-5.4-mini
  auth:
    secretRef: {name: openai, key: OPENAI_API_KEY}
  contextWindow: 400000
  maxOutputTokens: 128000
  compat:
    sampling: false # The model refuses temperature and top_p whenever it reasons.
    efforts: [none, low, medium, high, xhigh]
