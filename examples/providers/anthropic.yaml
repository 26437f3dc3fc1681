# Claude Opus and Sonnet. Use this in place of ../backends.yaml, which pairs Opus with Haiku.
# They are billed at list prices, which `turnout validate` shows. Add `price` if you pay others.
#
# Without a cluster:  export ANTHROPIC_API_KEY=...
# In a cluster:       kubectl create secret generic anthropic --from-literal=ANTHROPIC_API_KEY=...
#                     kubectl label secret anthropic turnout.dev/credential=true
apiVersion: turnout.dev/v1alpha1
kind: ModelBackend
metadata:
  name: big
spec:
  baseURL: https://api.anthropic.com
  model: claude-opus-4-7
  auth:
    secretRef: {name: anthropic, key: ANTHROPIC_API_KEY}
  maxOutputTokens: 128000
  compat:
    thinking: adaptive # This model refuses thinking budgets,
    sampling: false # temperature and top_p,
    laterSystemMessages: false # and system messages within the conversation.
    efforts: [low, medium, high, xhigh, max]
---
apiVersion: turnout.dev/v1alpha1
kind: ModelBackend
metadata:
  name: small
spec:
  baseURL: https://api.anthropic.com
  model: claude-sonnet-4-6
  auth:
    secretRef: {name: anthropic, key: ANTHROPIC_API_KEY}
  maxOutputTokens: 64000
  compat:
    laterSystemMessages: false
    efforts: [low, medium, high, max]
