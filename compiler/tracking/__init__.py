"""The checker that runs after every pass, and the ledger of source lines."""
