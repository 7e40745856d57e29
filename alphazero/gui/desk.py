"""The document on show and the ones before it. Each is on disk a moment after it changes, so a crash loses none."""

from collections.abc import Callable

from alphazero.gui.background import BackgroundJob, JobThread
from alphazero.gui.document import Document
from alphazero.gui.memory import DocumentEncoder, Memory
from alphazero.gui.pending import PendingJobs
from alphazero.gui.store import Remembered, Store
from gomoku.errors import GomokuError, require


class Desk:
    """A document gets a new key each time that it is taken up, so two windows never write over each other's work."""

    def __init__(self, store: Store, pending: PendingJobs, complain: Callable[[str], None]) -> None:
        self.store = store
        self.disk = JobThread("disk")
        """Only writes, so that saving never waits for a compile or a long file."""

        self.failed = False
        """Whether the last attempt to remember failed."""

        self._pending, self._encoder = pending, DocumentEncoder()
        self._previous: Document | None = None
        self._own_key = ""
        self._written: object = None
        self.memory = Memory()
        documents: list[Document] = []
        try:
            self.memory, documents = store.read()
            documents = documents or [store.read_document(key) for key in store.keys()[:1]]
        except GomokuError as error:
            complain(str(error))
        self.document = documents[0] if documents else Document.holding(self.memory.choice.game())
        for document in documents[1:]:
            self.take_up(document)
        if documents and not self.document.key:  # These came out of `play.json`, which is about to be replaced.
            self.remember(now=True)

    @property
    def safe(self) -> bool:
        """Whether what is put aside can be had back in a later run."""
        return self.store.writable and not self.failed

    def take_up(self, document: Document, *, discard: bool = False) -> None:
        """Show a document. The one on show is put aside, or with `discard` forgotten."""
        old = self.document
        if discard or old.empty:
            if (key := old.key) != document.key:
                self.disk.submit(lambda job: self.store.retire(key))
        else:
            self.remember(now=True)
            self._previous = old
        if self._previous is document:
            self._previous = None
        self.document, self._own_key, self._written = document, "", None

    def previous(self) -> Document:
        """Return the document that was on show before this one."""
        return self._previous or self.fetch(self.earlier()[0].key)

    def earlier(self) -> list[Remembered]:
        """Return the documents that have been put aside, the latest first; raise `GomokuError` if there is none."""
        self.disk.wait(2)
        entries = [entry for entry in self.store.recent() if entry.key != self.document.key]
        require(bool(entries), "There is no earlier game")
        return entries

    def fetch(self, key: str) -> Document:
        """Return one of those."""
        return self._previous if self._previous and self._previous.key == key else self.store.read_document(key)

    def discard(self, key: str) -> None:
        """Forget a document for good."""
        if self._previous and self._previous.key == key:
            self._previous = None
        if key:
            self.disk.submit(lambda job: self.store.discard(key))

    def remember(self, *, now: bool = False) -> None:
        """Write what has changed. Unless `now`, that waits until the last write has ended."""
        document, game = self.document, self.document.game
        place = document.index, game.line, game.cursor, game.history.revision, document.unsaved, document.file
        state = place, tuple(game.seats), game.in_play, repr(self.memory), now and game.spent
        if state == self._written or ("remember" in self._pending and not now):
            return
        self._written, old_key = state, document.key
        document.key = key = self._own_key = self._own_key or self.store.new_key()
        encode, settings = self._encoder.snapshot(document), self.memory.encode()

        def write(job: BackgroundJob[None]) -> None:
            try:
                self.store.write_document(key, encode())
                if old_key and old_key != key:
                    self.store.retire(old_key)
                self.store.write(settings)
            except OSError:
                was_failing, self.failed = self.failed, True
                if was_failing:  # Once is enough to say so.
                    return
                raise
            self.failed = False

        self._pending.release("remember")
        self._pending.add("remember", self.disk.submit(write), failure="The game could not be remembered")

    def close(self) -> None:
        """Finish writing."""
        self.remember(now=True)
        self.disk.submit(lambda job: self.store.prune())
        self.disk.close()
        self.disk.thread.join(60)
