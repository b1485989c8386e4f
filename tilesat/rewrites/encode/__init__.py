"""From a function to terms, and a skeleton of the loops, branches and effects that stay in order."""
