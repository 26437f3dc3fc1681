"""What the gateway costs per request, beside its peers. `make bench` runs it; see docs/performance.md."""
