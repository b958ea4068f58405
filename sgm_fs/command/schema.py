"""The index inside a view."""

FORMAT = 1
DATABASE = ".sgm/index.db"

# An item's rowid is its position in the corpus. `words` keeps no text: snippets come from the item's
# file, where `spans` says that its texts are, as "start:end start:end" in characters.
SCHEMA = f"""
PRAGMA user_version = {FORMAT};
CREATE TABLE items (
    id TEXT, file TEXT, time TEXT, modality TEXT, place TEXT, headline TEXT, spans TEXT
);
CREATE TABLE names (kind TEXT, name TEXT, key TEXT);
CREATE TABLE filed (name INTEGER, item INTEGER, PRIMARY KEY (name, item)) WITHOUT ROWID;
CREATE VIRTUAL TABLE words USING fts5(fields, texts, content = '', tokenize = 'porter unicode61');
-- Large batches, merged once at the end, keep the build's time linear.
PRAGMA cache_size = -16000;
INSERT INTO words (words, rank) VALUES ('hashsize', 8000000), ('automerge', 0), ('crisismerge', 1000);
"""
FINISH = """
CREATE INDEX items_by_id ON items (id COLLATE NOCASE);
CREATE INDEX items_by_time ON items (time);
INSERT INTO words (words) VALUES ('optimize');
"""


def listing_line(item_id: str, time: "str | None", modality: str, place: str, text: str) -> str:
    """How one item appears in every listing and search result."""
    label = " ".join(filter(None, [item_id, (time or "")[:16].replace("T", " "), modality, place]))
    return " ".join(f"{label} | {text}".split())
