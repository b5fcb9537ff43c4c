jsonl_PACKAGES := sqlite3
