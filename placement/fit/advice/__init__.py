"""One module a kind of advice.

A preference that is wholly missed costs what kube-scheduler's default profile weighs it: 3 for
taints, and 2 each for node affinity, pod affinity and spread. A node's load costs up to 1.
"""
