"""IVTURS, the interval-valued fuzzy rule learner of Sanz et al., as its papers state it.

Each feature is covered with triangular fuzzy sets, called labels, whose degrees are intervals
(`partitions`). Frequent and confident conjunctions of labels are mined for each class (`mining`),
and a small set that covers the class is chosen from them (`screening`). A genetic algorithm then
selects among those rules and tunes an exponent on each feature's degrees (`evolution`), for
training accuracy (`fitness`, `votes`). `learn.ivturs` runs the four stages.
"""
