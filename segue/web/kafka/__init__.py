"""Keeps the board up to date with the streams of a Kafka cluster.

Speech and each type of output come from topics of their own, in no common order, so whichever comes first
makes a session's record, and the other finds it.
"""
