"""The one way to a model: it holds the keys, meters every call and enforces the budgets."""
