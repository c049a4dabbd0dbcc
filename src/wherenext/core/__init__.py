"""The vocabulary: sites, results, targets, budgets and errors. Nothing here reads or writes."""
