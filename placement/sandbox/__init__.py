"""A real local control plane with stand-in kubelets, and the demo scenes."""
