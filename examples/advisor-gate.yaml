# The small model does the work. When it says it is done, the big one approves the answer or has it redone.
apiVersion: turnout.dev/v1alpha1
kind: AdvisorRoute
metadata:
  name: reviewed
spec:
  strategy: review_gate
  executor:
    backendRef: {name: small}
  advisor:
    backendRef: {name: big}
  reviewGate: # The best settings that Switchyard's authors published for Terminal-Bench 2.1.
    maxReviews: 3
    minToolResults: 3
    stallTurns: 30
