"""Many runs side by side: the experiment's file, its workers, its store and its results."""
