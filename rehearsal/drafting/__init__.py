"""Works out which rows a plan should change. Rehearsing measures the result, and trusts none of this."""
