"""Work that pauses by yielding, as the planner's and the learner's does."""


def finish(work):
    try:
        while True:
            next(work)
    except StopIteration as end:
        return end.value
