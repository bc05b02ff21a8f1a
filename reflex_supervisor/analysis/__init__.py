"""The score of a run, its report and comparisons. The words, tables and plots that they share are at this level."""
