"""`turnout demo`: the real gateway on the example manifests, in front of scripted models."""
