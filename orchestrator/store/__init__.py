"""The store holds the tables, transactions and candidates' files. No other package has SQL."""
