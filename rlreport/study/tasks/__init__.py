"""Turn a study's environments into tasks to train on."""
