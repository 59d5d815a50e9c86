"""Ordinary production workloads as programs, with the right advice for each. Those answers are model-labelled.

A shape's memory may depend on its limit and its replicas. It is killed above its limit, and a small model of the HPA
controller scales it. Amounts are in MiB, and days count from the start of the first window.
"""
