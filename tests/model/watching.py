"""Records what a model tells the run."""

from contextlib import contextmanager

from amphitui.model.watch import Watch, watch


class Seen(Watch):
    def __init__(self, streaming):
        self.streaming = streaming
        self.texts, self.thoughts, self.notes, self.usages = [], [], [], []

    def text(self, delta):
        self.texts.append(delta)

    def reasoning(self, delta):
        self.thoughts.append(delta)

    def note(self, text):
        self.notes.append(text)

    def usage(self, usage):
        self.usages.append(usage)


@contextmanager
def watching(streaming=False):
    token = watch.set(seen := Seen(streaming))
    try:
        yield seen
    finally:
        watch.reset(token)
